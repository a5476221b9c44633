from gorpy.kernels.cells cimport Byte, Bytes, Int

cdef class Bases:
    cdef readonly Int size
    cdef Int line_bases, line_bytes
    cdef Bytes data

    cdef Byte at(self, Int position) noexcept nogil
