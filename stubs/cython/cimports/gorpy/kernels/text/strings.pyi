from gorpy.kernels.text.strings import find_bytes as find_bytes
