from gorpy.kernels.numbers.printing import put_float as put_float
from gorpy.kernels.numbers.printing import put_integer as put_integer
