from gorpy.kernels.digits import put_integer as put_integer
