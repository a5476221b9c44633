# The C types of the kernels, and the accessors that must be inlined into every module.
# stubs/cython/cimports/gorpy/kernels/text/cells.pyi says the same to mypy.

from libc.string cimport memcmp, memcpy

ctypedef long long Int
ctypedef unsigned long long Word
ctypedef unsigned char Byte
ctypedef int Edge

ctypedef const Byte* Reader
ctypedef Byte* Writer

ctypedef const Byte[::1] Bytes
ctypedef const Int[::1] Ints
ctypedef const Word[::1] Words
ctypedef const double[::1] Doubles
ctypedef Byte[::1] BytesOut
ctypedef Edge[::1] EdgesOut
ctypedef Int[::1] IntsOut
ctypedef Word[::1] WordsOut
ctypedef double[::1] DoublesOut

cdef enum:
    TAB = 9
    LF = 10
    CR = 13
    SPACE = 32
    QUOTE = 34
    HASH = 35
    PLUS = 43
    COMMA = 44
    MINUS = 45
    POINT = 46
    ZERO = 48

cdef struct Cell:
    Reader at
    Int length

cdef struct Cells:
    Reader data
    const Edge* starts
    const Edge* nexts
    const Int* rows
    Int stride

cdef struct Key:
    Cells cells
    const Word* words
    Word flip

ctypedef Key* KeyList

cdef struct Variant:
    Int position
    Cell ref
    Cell alt

cdef class Text:
    cdef readonly object data, edges, rows
    cdef readonly Int size, stride, first, width
    cdef Cells cells

# Provided by GCC and Clang for every processor.
cdef extern from * nogil:
    int low_zeros "__builtin_ctzll" (Word)
    int high_zeros "__builtin_clzll" (Word)
    Word swap_bytes "__builtin_bswap64" (Word)
    void prefetch "__builtin_prefetch" (const void*)
    bint add_overflows "__builtin_saddll_overflow" (Int, Int, Int*)
    bint subtraction_overflows "__builtin_ssubll_overflow" (Int, Int, Int*)
    bint product_overflows "__builtin_smulll_overflow" (Int, Int, Int*)

# In the C libraries of Linux and macOS.
cdef extern from "<string.h>" nogil:
    Reader memmem(Reader, size_t, Reader, size_t)

cdef inline Cell cell_at(Cells cells, Int row) noexcept nogil:
    cdef Int at = (cells.rows[row] if cells.rows else row) * cells.stride
    return Cell(cells.data + cells.starts[at], cells.nexts[at] - cells.starts[at] - 1)

cdef inline Int compare_cells(Cell a, Cell b) noexcept nogil:
    return memcmp(a.at, b.at, min(a.length, b.length)) or a.length - b.length

cdef inline Int next_character(Cell cell, Int at) noexcept nogil:
    at += 1
    while at < cell.length and cell.at[at] & 0xC0 == 0x80:
        at += 1
    return at

cdef inline Byte upper_case(Byte byte) noexcept nogil:
    return byte - 32 if <Byte>(byte - 97) < 26 else byte

cdef inline Word load(Reader at) noexcept nogil:
    cdef Word word = 0
    memcpy(&word, at, 8)
    return word

cdef inline Int unsigned_at(Reader at, Int size) noexcept nogil:  # of up to seven bytes
    return load(at) & (<Word>1 << 8 * size) - 1

cdef inline Int signed_at(Reader at, Int size) noexcept nogil:
    return <Int>(load(at) << 64 - 8 * size) >> 64 - 8 * size

cdef inline void store(Writer at, Word word) noexcept nogil:
    memcpy(at, &word, 8)

# Copy a cell to `out`, and return the end of the copy. It copies in whole strides, so it reads and writes up to 32
# bytes past the cell: buffers end in padding.
cdef inline Writer put(Writer out, Cell cell) noexcept nogil:
    cdef Int done = 32
    memcpy(out, cell.at, 32)
    while done < cell.length:
        memcpy(out + done, cell.at + done, 32)
        done += 32
    return out + cell.length
