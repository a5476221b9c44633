from gorpy.kernels.digits import put_float as put_float
from gorpy.kernels.digits import put_integer as put_integer
