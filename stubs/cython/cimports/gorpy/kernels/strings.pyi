from gorpy.kernels.strings import find_bytes as find_bytes
