from gorpy.kernels.cells cimport Reader, Writer

# As libdeflate.h declares them.
ctypedef void* (*Allocate)() noexcept nogil
ctypedef void (*Free)(void*) noexcept nogil
ctypedef int (*Decompress)(void*, Reader, size_t, Writer, size_t, size_t*) noexcept nogil

cdef enum:
    SUCCESS = 0
    INSUFFICIENT_SPACE = 3
