from gorpy.kernels.text.cells cimport Cells, Int, Word

# A column of lines that are being printed: text, or else integers.
cdef struct Printed:
    Word glue  # what comes before each cell: a tab, and any short constants, which so cost nothing
    Int glue_length
    Cells cells
    const Int* integers
