from gorpy.kernels.text.cells cimport Cell, Int

cdef Int rough_integer(Cell cell) noexcept nogil

cdef enum:
    INTEGER = 1
    LONG = 2
    DECIMAL = 4
    WORD = 8
    LOOSE_WORD = 16
    EMPTY = 32
    GAP = 64
    OTHER = 128
