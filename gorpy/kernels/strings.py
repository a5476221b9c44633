"""Compare, measure, cut and search cells. Text is UTF-8, and characters are code points."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cython
import numpy as np
from cython.cimports.gorpy.kernels.cells import (
    Byte,
    BytesOut,
    Cell,
    Cells,
    EdgesOut,
    Int,
    Ints,
    IntsOut,
    Reader,
    Text,
    Word,
    cell_at,
    compare_cells,
    load,
)
from cython.cimports.libc.string import memchr, memcmp

from gorpy.kernels.render import side_by_side

if TYPE_CHECKING:
    from gorpy.kernels import BoolArray, IntArray


def equal(left: Text, right: Text) -> BoolArray:
    result = np.empty(left.size, np.bool_)
    out: BytesOut = result.view(np.uint8)
    lefts: Cells = left.cells
    rights: Cells = right.cells
    with cython.nogil:
        for row in range(left.size):
            a: Cell = cell_at(lefts, row)
            b: Cell = cell_at(rights, row)
            # One test of the length and first word together is easier to predict than two.
            differing: Word = (load(a.at) ^ load(b.at)) << 8 * (8 - min(max(a.length, 1), 8)) if a.length else 0
            same: cython.bint = (differing | a.length ^ b.length) == 0
            out[row] = memcmp(a.at, b.at, a.length) == 0 if same & (a.length > 8) else same
    return result


def compare(left: Text, right: Text) -> IntArray:
    """Negative, zero or positive, as each left cell comes before the right one, equals it, or comes after it."""
    result = np.empty(left.size, np.int64)
    out: IntsOut = result
    with cython.nogil:
        for row in range(left.size):
            out[row] = compare_cells(cell_at(left.cells, row), cell_at(right.cells, row))
    return result


def character_counts(text: Text) -> IntArray:
    result = np.empty(text.size, np.int64)
    out: IntsOut = result
    cells: Cells = text.cells
    with cython.nogil:
        for row in range(text.size):
            out[row] = _characters(cell_at(cells, row))
    return result


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _characters(cell: Cell) -> Int:
    count: Int = cell.length
    at: Int = 0
    while at < cell.length:
        word: Word = load(cell.at + at) << 8 * max(0, at + 8 - cell.length)
        continuing: Word = word >> 7 & ~word >> 6 & cython.cast(Word, 0x0101010101010101)
        count -= continuing * cython.cast(Word, 0x0101010101010101) >> 56
        at += 8
    return count


def cut(text: Text, starts: Ints, stops: Ints) -> Text:
    """The characters of each cell from its start up to its stop, or its end. No text is copied."""
    offsets = np.zeros(2 * text.size + 2, np.int32)
    edges: EdgesOut = offsets
    cells: Cells = text.cells
    with cython.nogil:
        for row in range(text.size):
            cell: Cell = cell_at(cells, row)
            start: Int = min(starts[row], cell.length)
            stop: Int = max(start, min(stops[row], cell.length))
            if _characters(cell) != cell.length:
                start = _byte_offset(cell, start)
                stop = _byte_offset(cell, stop)
            edges[2 * row] = cell.at - cells.data + start
            edges[2 * row + 1] = cell.at - cells.data + stop + 1
    return Text(text.data, offsets, text.size, 2)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _byte_offset(cell: Cell, character: Int) -> Int:
    for at in range(cell.length):
        if cell.at[at] & 0xC0 != 0x80:
            if character == 0:
                return at
            character -= 1
    return cell.length


def find(text: Text, needles: Text) -> IntArray:
    """The character at which each row's needle first occurs in its cell, or -1."""
    result = np.empty(text.size, np.int64)
    out: IntsOut = result
    with cython.nogil:
        for row in range(text.size):
            cell: Cell = cell_at(text.cells, row)
            cell.length = _find(cell, cell_at(needles.cells, row))
            out[row] = _characters(cell) if cell.length > 0 else cell.length
    return result


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find(cell: Cell, needle: Cell) -> Int:
    if needle.length == 0:
        return 0
    at: Int = 0
    while at + needle.length <= cell.length:
        found: Reader = cython.cast(Reader, memchr(cell.at + at, needle.at[0], cell.length - needle.length - at + 1))
        if not found:
            break
        if memcmp(found, needle.at, needle.length) == 0:
            return found - cell.at
        at = found - cell.at + 1
    return -1


def change_case(text: Text, upper: cython.bint) -> Text | None:
    """The cells in upper or lower case; None if any holds more than ASCII."""
    copy: Text = side_by_side([text])
    data: BytesOut = copy.data
    size: Int = copy.byte_count()
    first: Byte = ord("a") if upper else ord("A")
    seen: Byte = 0
    with cython.nogil:
        for at in range(size):
            byte: Byte = data[at]
            seen |= byte
            data[at] = byte ^ (32 if cython.cast(Byte, byte - first) < 26 else 0)
    return copy if seen < 128 else None


def extreme_rows(text: Text, groups: Ints, group_count: Int, greatest: cython.bint) -> IntArray:
    """For each group, the first row with the least or the greatest cell; -1 if it has no rows."""
    result = np.full(group_count, -1, np.int64)
    best: IntsOut = result
    with cython.nogil:
        for row in range(text.size):
            if best[groups[row]] >= 0:
                order: Int = compare_cells(cell_at(text.cells, row), cell_at(text.cells, best[groups[row]]))
                if order <= 0 if greatest else order >= 0:
                    continue
            best[groups[row]] = row
    return result
