"""Running maxima, moving windows and bins of equal counts: values that carry on from one row to the next."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cython
import numpy as np
from cython.cimports.gorpy.kernels.text.cells import Doubles, DoublesOut, Int, Ints, IntsOut
from cython.cimports.libc.math import floor, isinf, isnan

if TYPE_CHECKING:
    from gorpy.kernels import DoubleArray, IntArray


def running_maximum(values: Ints, bounds: Ints) -> IntArray:
    """Return the greatest value so far at each row, starting again at each of the bounds."""
    result = np.array(values)
    out: IntsOut = result
    with cython.nogil:
        for stretch in range(bounds.shape[0] - 1):
            for row in range(bounds[stretch] + 1, bounds[stretch + 1]):
                out[row] = max(out[row], out[row - 1])
    return result


@cython.final
@cython.cclass
class MovingWindow:
    """A moving window that gives the count, sum and variance of the last `size` values.

    A running sum of squares would lose the variance of large values. So the values come in blocks of the window's size,
    and a window is an end of the last block joined to the start of this one, each with Welford's moments, counted from
    one of its own values. The same two pieces give a second sum, for when the running one has lost its digits to a
    large value that has since left the window.
    """

    size: Int
    count: Int
    total: float
    block_total: float
    origin: float  # this block's first value
    tail_origin: float  # the last block's last value
    mean: float  # of this block so far
    squares: float  # of its deviations
    recent: DoublesOut
    tail_means: DoublesOut  # of the last block, from each value on
    tail_squares: DoublesOut
    tail_totals: DoublesOut

    def __init__(self, size: Int) -> None:
        self.size, self.count = size, 0
        self.total = self.block_total = self.origin = self.tail_origin = self.mean = self.squares = 0
        self.tail_totals = np.zeros(size + 1)
        self.recent, self.tail_means, self.tail_squares = np.zeros(size), np.zeros(size + 1), np.zeros(size + 1)

    def add(self, values: Doubles) -> tuple[IntArray, DoubleArray, DoubleArray, DoubleArray]:
        """Add values, and return the count, running sum, accurate sum and variance of the window that ends at each."""
        results = np.empty(len(values), np.int64), np.empty(len(values)), np.empty(len(values)), np.empty(len(values))
        counts: IntsOut = results[0]
        running_sums: DoublesOut = results[1]
        sums: DoublesOut = results[2]
        variances: DoublesOut = results[3]
        with cython.nogil:
            for row in range(values.shape[0]):
                at: Int = self.count % self.size
                if at == 0:
                    if self.count:
                        self._close_block()
                    self.origin = values[row]
                self.total += _finite(values[row]) - _finite(self.recent[at])
                self.block_total += values[row]
                self.recent[at] = values[row]
                self.count += 1
                self._include(values[row] - self.origin, at + 1)
                counts[row] = min(self.count, self.size)
                older: float = counts[row] - at - 1
                gap: float = self.origin - self.tail_origin + (self.mean - self.tail_means[at + 1])
                between: float = gap * gap * older * (at + 1) / counts[row] if older else 0
                variances[row] = (self.squares + self.tail_squares[at + 1] + between) / counts[row]
                running_sums[row] = self.total
                sums[row] = self.block_total + self.tail_totals[at + 1]
        return results

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _include(self, value: float, count: Int) -> cython.void:
        deviation: float = value - self.mean
        self.mean += deviation / count
        self.squares += deviation * (value - self.mean)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _close_block(self) -> cython.void:
        self.block_total = self.mean = self.squares = 0
        self.tail_origin = self.recent[self.size - 1]
        for at in range(self.size - 1, -1, -1):
            self._include(self.recent[at] - self.tail_origin, self.size - at)
            self.tail_totals[at] = self.tail_totals[at + 1] + self.recent[at]
            self.tail_means[at] = self.mean
            self.tail_squares[at] = self.squares
        self.mean = self.squares = 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _finite(value: float) -> float:
    """Replace NaN and infinity by 0, since they could never leave the running sum again."""
    return 0 if isnan(value) or isinf(value) else value


@cython.final
@cython.cclass
class EqualBins:
    """The state of SEGHIST on one chromosome, which cuts segments with counts into bins that hold `most` each."""

    most: Int
    total = cython.declare(Int, visibility="readonly")  # of the open bin
    reach = cython.declare(Int, visibility="readonly")

    def __init__(self, most: Int) -> None:
        self.most = most
        self.total = self.reach = 0

    def cuts(self, starts: IntsOut, stops: Ints, counts: IntsOut, limit: Int) -> tuple[IntArray, int]:
        """Return the positions of at most `limit` cuts, and how many rows are done.

        What is left of a row that was cut is written back to `starts` and `counts`.
        """
        result = np.empty(limit, np.int64)
        out: IntsOut = result
        found: Int = 0
        row: Int = 0
        with cython.nogil:
            while row < starts.shape[0] and found < limit:
                excess: Int = self.total + counts[row] - self.most
                if excess > 0 and stops[row] - self.reach > 1:
                    length: float = stops[row] - starts[row]
                    cut: float = floor(stops[row] - length * excess / counts[row]) if counts[row] else starts[row]
                    out[found] = cython.cast(Int, min(max(cut, starts[row] + 1.0), stops[row] - 1.0))
                    self.reach = starts[row] = out[found]
                    self.total = 0
                    counts[row] = excess
                    found += 1
                else:
                    self.total += counts[row]
                    self.reach = max(self.reach, stops[row])
                    row += 1
        return result[:found], row
