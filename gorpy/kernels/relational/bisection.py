"""Search lines of GOR text by bisection, without splitting them into cells. Every buffer ends in a line feed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import cython
import numpy as np
from cython.cimports.gorpy.kernels.numbers.parsing import rough_integer
from cython.cimports.gorpy.kernels.text.cells import (
    CR,
    HASH,
    LF,
    SPACE,
    TAB,
    Bytes,
    BytesOut,
    Cell,
    Int,
    Ints,
    IntsOut,
    Reader,
    Text,
    cell_at,
    compare_cells,
    prefetch,
)
from cython.cimports.libc.string import memchr, memcpy

from gorpy.kernels.text.cells import new_buffer

if TYPE_CHECKING:
    from gorpy.kernels import ByteArray, IntArray


def bisect_runs(data: Bytes, size: Int) -> tuple[list[bytes], list[int]]:
    """Find the runs of lines with one chromosome. Return each run's chromosome, and its first line's offset.

    Lines between two with the same chromosome are assumed to have that chromosome too.
    """
    text: Reader = cython.address(data[0])
    names, offsets = [], []
    at: Int = _row_from(text, 0, size)
    while at < size:
        name: Cell = _cell(text + at)
        names.append(name.at[: name.length])
        offsets.append(at)
        inside: Int = _row_from(text, at + 1, size)  # every row before this is in the run
        beyond: Int = size  # no row that starts from here on is
        while inside < beyond:
            middle: Int = (inside + beyond) // 2
            row: Int = _row_from(text, middle, size)
            if row < beyond and compare_cells(_cell(text + row), name) == 0:
                inside = _row_from(text, row + 1, size)
            else:
                beyond = middle
        at = inside
    return names, offsets


def end_loci(data: Bytes, size: Int) -> tuple[tuple[bytes, int], tuple[bytes, int]] | None:
    """Return the chromosome and position of the first row and of the last, or None if there are no rows."""
    text: Reader = cython.address(data[0])
    first: Int = _row_from(text, 0, size)
    if first == size:
        return None
    return _locus(text + first), _locus(text + _last_row(text, size))


def first_rows(data: Bytes, size: Int, loci: Text) -> IntArray:
    """Find the offset of the first row that does not come before each locus.

    The loci are written as lines, and must ascend.
    """
    result = np.empty(loci.size, np.int64)
    offsets: IntsOut = result
    at: Int = 0
    with cython.nogil:
        for row in range(loci.size):
            at = _bisect(cython.address(data[0]), at, size, cell_at(loci.cells, row).at, False)
            offsets[row] = at
    return result


@cython.final
@cython.cclass
class MergeBuffers:
    """The buffers of ordered lines in a k-way merge, each called a piece. Ties go to the earlier piece."""

    buffers: list[Any]  # kept for their memory
    room: BytesOut
    texts: cython.pointer[Reader]
    sizes: Ints

    def __init__(self, buffers: list[Any], sizes: Ints) -> None:
        self.buffers, self.sizes = buffers, sizes
        self.room = np.empty((len(buffers) + 1) * cython.sizeof(Reader), np.uint8)
        self.texts = cython.cast(cython.pointer[Reader], cython.address(self.room[0]))
        for piece in range(len(buffers)):
            data: Bytes = buffers[piece]
            self.texts[piece] = cython.address(data[0])

    def stacked(self, starts: Ints, stops: Ints) -> tuple[ByteArray, IntArray]:
        """Copy a stretch of each piece into one new buffer. Return the buffer, and the stretches' bounds in it."""
        offsets = np.zeros(len(starts) + 1, np.int64)
        bounds: IntsOut = offsets
        for piece in range(starts.shape[0]):
            bounds[piece + 1] = bounds[piece] + stops[piece] - starts[piece]
        buffer = new_buffer(bounds[len(starts)])
        out: BytesOut = buffer
        with cython.nogil:
            for piece in range(starts.shape[0]):
                memcpy(
                    cython.address(out[bounds[piece]]), self.texts[piece] + starts[piece], stops[piece] - starts[piece]
                )
        return buffer, offsets

    def next_stops(self, starts: Ints, last: Int, wanted: Int) -> IntArray:
        """Return where to stop in each piece, reading from its start, to get the next lines in merged order.

        Those lines total about `wanted` bytes, but none comes after the end of piece `last` (-1 for no such limit).
        """
        result = np.empty(len(starts), np.int64)
        stops: IntsOut = result
        stride: Int = max(1, wanted // len(starts))
        with cython.nogil:
            while True:
                # The limit is the first of the rows that lie one stride ahead in their pieces.
                owner: Int = last
                limit: Reader = (
                    self.texts[last] + _last_row(self.texts[last], self.sizes[last]) if last >= 0 else cython.NULL
                )
                is_final: cython.bint = True
                for piece in range(starts.shape[0]):
                    if piece + 8 < starts.shape[0]:
                        prefetch(self.texts[piece + 8] + starts[piece + 8] + stride)
                    stops[piece] = _row_from(self.texts[piece], starts[piece] + stride, self.sizes[piece])
                    ahead: Reader = self.texts[piece] + stops[piece]
                    if stops[piece] < self.sizes[piece] and (not limit or _compare(ahead, limit) < (piece <= owner)):
                        owner, limit, is_final = piece, ahead, False
                taken: Int = 0
                for piece in range(starts.shape[0]):
                    if piece + 1 < starts.shape[0]:  # fetching a short stretch whole beats missing at each probe
                        for at in range(starts[piece + 1], min(stops[piece + 1], starts[piece + 1] + 8192), 64):
                            prefetch(self.texts[piece + 1] + at)
                    if piece == owner:
                        stops[piece] = _row_from(self.texts[piece], limit - self.texts[piece] + 1, self.sizes[piece])
                    elif limit:
                        stops[piece] = _bisect(self.texts[piece], starts[piece], stops[piece], limit, piece < owner)
                    taken += stops[piece] - starts[piece]
                if is_final or 2 * taken >= wanted:
                    break
                stride *= 2
        return result


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _bisect(text: Reader, start: Int, stop: Int, limit: Reader, after_ties: cython.bint) -> Int:
    """Find the first row from `start` up to `stop`, both the starts of lines, that does not come before the limit."""
    beyond: Int = stop
    middle: Int = start  # often a piece has no row to give
    while start < beyond:
        row: Int = _row_from(text, middle, stop)
        if row < beyond and _compare(text + row, limit) < after_ties:
            start = _row_from(text, row + 1, stop)
        else:
            beyond = middle
        middle = (start + beyond) // 2
    return start


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _compare(line: Reader, other: Reader) -> Int:
    name: Cell = _cell(line)
    other_name: Cell = _cell(other)
    order: Int = compare_cells(name, other_name)
    if order:
        return order
    position: Int = _position(name)
    other_position: Int = _position(other_name)
    return (position > other_position) - (position < other_position)


@cython.cfunc
def _locus(line: Reader) -> tuple[bytes, int]:
    name: Cell = _cell(line)
    return name.at[: name.length], _position(name)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _cell(at: Reader) -> Cell:
    cell = cython.declare(Cell)
    cell.at, cell.length = at, 0
    while at[cell.length] != TAB and at[cell.length] != LF and at[cell.length] != CR:
        cell.length += 1
    return cell


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _position(chromosome: Cell) -> Int:
    """Parse the position after a chromosome. Any value will do for a bad one, which is reported when it is split."""
    end: Reader = chromosome.at + chromosome.length
    return rough_integer(_cell(end + 1)) if end[0] == TAB else 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _is_row(line: Reader) -> cython.bint:
    """Say whether a line is a row, rather than blank or a comment."""
    if line[0] == HASH:
        return False
    while line[0] == SPACE or line[0] == TAB or line[0] == CR:
        line += 1
    return line[0] != LF


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _row_from(text: Reader, at: Int, size: Int) -> Int:
    """Return the offset of the first row that starts at or after `at`, or else `size`."""
    while at < size and ((at > 0 and text[at - 1] != LF) or not _is_row(text + at)):
        at = cython.cast(Reader, memchr(text + at, LF, size - at)) - text + 1
    return min(at, size)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _last_row(text: Reader, size: Int) -> Int:
    at: Int = size - 1
    while at > 0 and (text[at - 1] != LF or not _is_row(text + at)):
        at -= 1
    return at
