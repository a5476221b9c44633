# Prefetching for the loops that copy cells.

from gorpy.kernels.text.cells cimport Cell, Cells, Int, cell_at, prefetch

# Prefetch the cells of later rows, since after a sort they lie all over the buffer.
cdef inline void fetch_ahead(Cells cells, Int row, Int size) noexcept nogil:
    cdef Cell ahead
    if cells.rows and row + 32 < size:
        prefetch(cells.starts + cells.rows[row + 32] * cells.stride)
        ahead = cell_at(cells, row + 16)
        prefetch(ahead.at)
        prefetch(ahead.at + ahead.length)
