from gorpy.kernels.text.cells cimport Cell, Int

cdef Int find_bytes(Cell cell, Cell needle) noexcept nogil
