from gorpy.kernels.text.cells cimport Byte, Bytes, Int, Writer

cdef class Bases:
    cdef readonly Int size
    cdef Int line_bases, line_bytes
    cdef Bytes data

    cdef Byte at(self, Int position) noexcept nogil
    cdef void copy(self, Int first, Int count, Writer out) noexcept nogil
