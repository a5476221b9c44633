from gorpy.kernels.text.cells cimport Cell, Int, Reader, signed_at, unsigned_at

cdef inline Int sequence_offset(Reader record) noexcept nogil:
    return 36 + record[12] + 4 * unsigned_at(record + 16, 2)

# Return a record's tags, which follow the qualities and end the record.
cdef inline Cell tags_of(Reader record) noexcept nogil:
    cdef Int offset = sequence_offset(record) + (signed_at(record + 20, 4) + 1 >> 1) + signed_at(record + 20, 4)
    return Cell(record + offset, signed_at(record, 4) + 4 - offset)
