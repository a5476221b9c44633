from cython import pointer
from cython.cimports.gorpy.kernels.text.cells import Cells

class Printed:
    glue: int
    glue_length: int
    cells: Cells
    integers: pointer[int]
