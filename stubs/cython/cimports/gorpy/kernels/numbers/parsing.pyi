from gorpy.kernels.numbers.parsing import rough_integer as rough_integer

INTEGER: int
LONG: int
DECIMAL: int
WORD: int
LOOSE_WORD: int
EMPTY: int
GAP: int
OTHER: int
