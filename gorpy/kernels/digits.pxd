from gorpy.kernels.cells cimport Int, Writer

cdef Writer put_integer(Writer out, Int value) noexcept nogil
