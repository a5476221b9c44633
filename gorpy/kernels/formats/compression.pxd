from gorpy.kernels.text.cells cimport Reader, Writer

# As libdeflate.h and zstd.h declare them.
ctypedef void* (*Allocate)() noexcept nogil
ctypedef void (*Free)(void*) noexcept nogil
ctypedef int (*InflateZlib)(void*, Reader, size_t, Writer, size_t, size_t*) noexcept nogil
ctypedef size_t (*CodeZstd)(void*, Writer, size_t, Reader, size_t) noexcept nogil
ctypedef size_t (*SetParameter)(void*, int, int) noexcept nogil
ctypedef int (*ErrorCode)(size_t) noexcept nogil

cdef enum:
    ZLIB_LACKS_ROOM = 3
    ZSTD_LACKS_ROOM = 70
    # What inflating gives in place of a size.
    LACKS_ROOM = -1
    DAMAGED = -2
