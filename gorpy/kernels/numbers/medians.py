"""Find the middle values of groups, without sorting them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cython
import numpy as np
from cython.cimports.gorpy.kernels.text.cells import Int, Ints, IntsOut, Word

if TYPE_CHECKING:
    from gorpy.kernels import IntArray


def scatter_by_group(groups: Ints, values: Ints, cursors: IntsOut, out: IntsOut) -> None:
    """Scatter values into `out` by group: each goes at its group's cursor, which then advances."""
    with cython.nogil:
        for row in range(groups.shape[0]):
            out[cursors[groups[row]]] = values[row]
            cursors[groups[row]] += 1


def middles(values: IntsOut, bounds: Ints) -> IntArray:
    """Return the lower and the upper middle value between each two neighbouring bounds, as two rows of an array.

    Both are 0 for an empty stretch. `values` is reordered.
    """
    result = np.zeros((2, len(bounds) - 1), np.int64)
    lowers: IntsOut = result[0]
    uppers: IntsOut = result[1]
    with cython.nogil:
        for group in range(bounds.shape[0] - 1):
            start: Int = bounds[group]
            stop: Int = bounds[group + 1]
            if start < stop:
                middle: Int = (start + stop) // 2
                _select(cython.address(values[0]), start, stop, middle)
                uppers[group] = values[middle]
                lower: Int = values[(start + stop - 1) // 2]
                for at in range(start, middle):
                    lower = max(lower, values[at])
                lowers[group] = lower
    return result


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _select(values: cython.pointer[Int], start: Int, stop: Int, wanted: Int) -> cython.void:
    """Quickselect: bring the value that belongs at index `wanted` there, with none greater before it."""
    random_state: Word = stop
    while stop - start > 1:
        random_state = random_state * cython.cast(Word, 6364136223846793005) + 1  # so that no order of the rows is slow
        pivot: Int = values[start + cython.cast(Int, random_state >> 16) % (stop - start)]
        less: Int = _to_front(values, start, stop, pivot, False)
        if wanted < less:
            stop = less
        elif less > start:
            start = less
        else:  # the pivot is the least, and may be all that there is
            start = _to_front(values, start, stop, pivot, True)
            stop = stop if wanted >= start else start


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _to_front(values: cython.pointer[Int], start: Int, stop: Int, pivot: Int, or_equal: cython.bint) -> Int:
    """Move the values below the pivot to the front, without a branch, and return where they end."""
    for at in range(start, stop):
        value: Int = values[at]
        values[at] = values[start]
        values[start] = value
        start += (value < pivot) | (or_equal & (value == pivot))
    return start
