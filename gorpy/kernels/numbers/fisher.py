"""Fisher's exact test. scipy.special has no hypergeometric distribution, and scipy.stats takes a table at a time."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cython
import numpy as np
from cython.cimports.gorpy.kernels.text.cells import Doubles, DoublesOut, Int

if TYPE_CHECKING:
    from gorpy.kernels import DoubleArray


def fisher_tests(a: Doubles, b: Doubles, c: Doubles, d: Doubles, two_sided: cython.bint) -> DoubleArray:
    """Return the p-value of each table with the rows (a, b) and (c, d): two-sided, or else the lesser tail.

    Tables with the same margins are weighed by walking from the likeliest, so no factorial is needed.
    """
    result = np.empty(len(a), np.float64)
    out: DoublesOut = result
    sums = cython.declare(cython.double[5])  # this table's weight; all; those no likelier; lower and upper tail
    with cython.nogil:
        for row in range(a.shape[0]):
            total: float = a[row] + b[row] + c[row] + d[row]
            likeliest: Int = cython.cast(Int, (a[row] + b[row] + 1) * (a[row] + c[row] + 1) / (total + 2))
            sums[0] = 0
            for _ in range(2):  # the first time, for this table's weight
                sums[1] = sums[2] = sums[3] = sums[4] = 0
                _walk(a[row], b[row], c[row], d[row], likeliest - a[row], 1, sums)
                _walk(a[row], b[row], c[row], d[row], likeliest - a[row], -1, sums)
            out[row] = min(1.0, (sums[2] if two_sided else min(sums[3], sums[4])) / sums[1])
    return result


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _walk(a: float, b: float, c: float, d: float, shift: float, step: Int, sums: cython.p_double) -> cython.void:
    """Add to `sums` the weights of the tables in one direction from the likeliest.

    A table is identified by its shift from (a, b, c, d). The walk downward leaves out the table that it starts from.
    """
    weight: float = 1e280
    is_counted: cython.bint = step > 0
    while weight > 1e-50:  # the rest is too light to show in a double
        if is_counted:
            sums[0] = weight if shift == 0 else sums[0]
            sums[1] += weight
            sums[2] += weight if weight <= sums[0] * (1 + 1e-7) else 0
            sums[3] += weight if shift <= 0 else 0
            sums[4] += weight if shift >= 0 else 0
        is_counted = True
        if step > 0:
            weight *= (b - shift) * (c - shift) / ((a + shift + 1) * (d + shift + 1))
        else:
            weight *= (a + shift) * (d + shift) / ((b - shift + 1) * (c - shift + 1))
        shift += step
