"""The overlap sweep. Intervals are half-open: [a, b) and [c, d) match if a < d and c < b."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cython
import numpy as np
from cython.cimports.gorpy.kernels.cells import Int, Ints, IntsOut

if TYPE_CHECKING:
    from gorpy.kernels import IntArray


@cython.cclass
class Sweep:
    """Right intervals, waiting for left ones. On both sides, starts ascend within a group (a chromosome and key).

    Each group is a linked list. A left interval walks it from the front, unlinking the rows that end too early for
    it and so for every later one; each step thus either finds a match or is never made again.
    """

    starts: Ints
    stops: Ints
    links: IntsOut  # the row after each row, and then the first row of each group; -1 at the end
    size: Int

    def __init__(self, groups: Ints, group_count: Int, starts: Ints, stops: Ints) -> None:
        self.starts, self.stops, self.size = starts, stops, len(starts)
        self.links = np.empty(self.size + group_count, np.int64)
        links: IntsOut = self.links
        size: Int = self.size
        with cython.nogil:
            for row in range(size, size + group_count):
                links[row] = -1
            for row in range(size - 1, -1, -1):
                links[row] = links[size + groups[row]]
                links[size + groups[row]] = row

    def pairs(
        self, groups: Ints, starts: Ints, stops: Ints, most: Int, once: cython.bint = False
    ) -> tuple[IntArray, IntArray, int]:
        """Match left rows until there are `most` pairs. A left row of group -1 matches nothing.

        Gives the left and right row of each pair, and how many left rows are done. With `once`, a right row is used up
        by its first match.
        """
        lefts, rights = np.empty(most + self.size, np.int64), np.empty(most + self.size, np.int64)
        left: IntsOut = lefts
        right: IntsOut = rights
        right_starts: Ints = self.starts
        right_stops: Ints = self.stops
        links: IntsOut = self.links
        size: Int = len(starts)
        found: Int = 0
        row: Int = 0
        with cython.nogil:
            while row < size and found < most:
                if groups[row] >= 0:
                    start: Int = starts[row]
                    stop: Int = stops[row]
                    before: Int = self.size + groups[row]
                    at: Int = links[before]
                    while at >= 0 and right_starts[at] < stop:
                        matches: cython.bint = right_stops[at] > start
                        if matches:
                            left[found] = row
                            right[found] = at
                            found += 1
                        if matches and not once:
                            before = at
                        else:
                            links[before] = links[at]
                        at = links[at]
                row += 1
        return lefts[:found], rights[:found], row

    def counts(self, groups: Ints, starts: Ints, stops: Ints, most: Int) -> IntArray:
        """The number of matches of each left row, counted no further than `most`."""
        result = np.empty(len(starts), np.int64)
        counts: IntsOut = result
        right_starts: Ints = self.starts
        right_stops: Ints = self.stops
        links: IntsOut = self.links
        with cython.nogil:
            for row in range(starts.shape[0]):
                found: Int = 0
                if groups[row] >= 0:
                    before: Int = self.size + groups[row]
                    at: Int = links[before]
                    while at >= 0 and right_starts[at] < stops[row] and found < most:
                        if right_stops[at] > starts[row]:
                            found += 1
                            before = at
                        else:
                            links[before] = links[at]
                        at = links[at]
                counts[row] = found
        return result


def distances(starts: Ints, stops: Ints, left: Ints, right_starts: Ints, right_stops: Ints, right: Ints) -> IntArray:
    """For each pair of rows: 0 if they overlap, else how far the right one lies after (or before) the left."""
    result = np.empty(len(left), np.int64)
    out: IntsOut = result
    with cython.nogil:
        for pair in range(left.shape[0]):
            a: Int = starts[left[pair]]
            b: Int = stops[left[pair]]
            c: Int = right_starts[right[pair]]
            d: Int = right_stops[right[pair]]
            if a < d and c < b:
                out[pair] = 0
            else:
                first: Int = _from_point(a + 1, c, d)
                last: Int = _from_point(b, c, d)
                out[pair] = first if max(first, -first) < max(last, -last) else last
    return result


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _from_point(point: Int, start: Int, stop: Int) -> Int:
    return start + 1 - point if point <= start else min(0, stop - point)
