"""Cut cells into pieces. No text is copied: a piece is a view of its cell's buffer."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cython
import numpy as np
from cython.cimports.gorpy.kernels.text.cells import (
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
    load,
    low_zeros,
    next_character,
)
from cython.cimports.gorpy.kernels.text.strings import find_bytes
from cython.cimports.libc.string import memcmp

if TYPE_CHECKING:
    from gorpy.kernels import BoolArray, IntArray


def split(text: Text, separators: Text, max_pieces: Int = 1 << 62) -> tuple[Text, IntArray]:
    """Cut each cell at its row's separator, into at most `max_pieces`. An empty separator gives the characters.

    Return the pieces of all the cells, and the bounds of each row's pieces. An empty cell is one empty piece.
    """
    offsets, limits = np.empty(2 * text.byte_count() + 2, np.int32), np.empty(text.size + 1, np.int64)
    edges: EdgesOut = offsets
    bounds: IntsOut = limits
    cells: Cells = text.cells
    count: Int = 0
    with cython.nogil:
        bounds[0] = 0
        for row in range(text.size):
            cell: Cell = cell_at(cells, row)
            separator: Cell = cell_at(separators.cells, row)
            start: Int = cell.at - cells.data
            end: Int = start + cell.length
            while count - bounds[row] + 1 < max_pieces:
                cell.at = cells.data + start
                cell.length = end - start
                length: Int = _piece_length(cell, separator)
                if length < 0:
                    break
                edges[2 * count] = start
                edges[2 * count + 1] = start + length + 1
                count += 1
                start += length + separator.length
            edges[2 * count] = start
            edges[2 * count + 1] = end + 1
            count += 1
            bounds[row + 1] = count
    return Text(text.data, offsets[: 2 * count + 2], count, 2), limits


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _piece_length(cell: Cell, separator: Cell) -> Int:
    """Return the length of the cell's first piece, or -1 if that is also its last."""
    if separator.length > 1:
        return find_bytes(cell, separator)
    at: Int = 0
    if separator.length == 0:
        at = next_character(cell, 0)
        return at if at < cell.length else -1
    ones: Word = 0x0101010101010101
    while at < cell.length:  # pieces are too short for a call of memchr to pay
        others: Word = load(cell.at + at) ^ separator.at[0] * ones
        hits: Word = (others - ones) & ~others & ones << 7
        if hits:
            at += low_zeros(hits) >> 3
            return at if at < cell.length else -1
        at += 8
    return -1


def chunks(text: Text, sizes: Ints) -> tuple[Text, IntArray]:
    """Cut each cell into pieces of its row's number of characters. An empty cell has no pieces.

    The result is laid out as that of `split`.
    """
    offsets, limits = np.empty(2 * text.byte_count() + 2, np.int32), np.empty(text.size + 1, np.int64)
    edges: EdgesOut = offsets
    bounds: IntsOut = limits
    cells: Cells = text.cells
    count: Int = 0
    with cython.nogil:
        bounds[0] = 0
        for row in range(text.size):
            cell: Cell = cell_at(cells, row)
            at: Int = 0
            while at < cell.length:
                edges[2 * count] = cell.at - cells.data + at
                wanted: Int = max(sizes[row], 1)
                while wanted and at < cell.length:
                    at = next_character(cell, at)
                    wanted -= 1
                edges[2 * count + 1] = cell.at - cells.data + at + 1
                count += 1
            bounds[row + 1] = count
    return Text(text.data, offsets[: 2 * count + 2], count, 2), limits


def trim(text: Text, lowest: Byte = 0, highest: Byte = 32, front: cython.bint = True) -> Text:
    """Strip the bytes from `lowest` to `highest` off the end of each cell, and with `front` off its start too.

    By default those are spaces and control characters.
    """
    offsets = np.zeros(2 * text.size + 2, np.int32)
    edges: EdgesOut = offsets
    cells: Cells = text.cells
    with cython.nogil:
        for row in range(text.size):
            cell: Cell = cell_at(cells, row)
            start: Int = 0
            while cell.length and lowest <= cell.at[cell.length - 1] <= highest:
                cell.length -= 1
            while front and start < cell.length and lowest <= cell.at[start] <= highest:
                start += 1
            edges[2 * row] = cell.at - cells.data + start
            edges[2 * row + 1] = cell.at - cells.data + cell.length + 1
    return Text(text.data, offsets, text.size, 2)


def tag_values(text: Text, keys: Text, separators: Text) -> tuple[Text, BoolArray]:
    """Look up each row's key in a cell such as DP=7;AF=0.5. Return the values, and which keys were found."""
    offsets, flags = np.empty(2 * text.size + 2, np.int32), np.zeros(text.size, np.bool_)
    edges: EdgesOut = offsets
    found: BytesOut = flags.view(np.uint8)
    cells: Cells = text.cells
    with cython.nogil:
        for row in range(text.size):
            cell: Cell = cell_at(cells, row)
            key: Cell = cell_at(keys.cells, row)
            separator: Cell = cell_at(separators.cells, row)
            end: Reader = cell.at + cell.length
            while cell.length > key.length:
                found[row] = cell.at[key.length] == ord("=") and memcmp(cell.at, key.at, key.length) == 0
                cell.at += (key.length + 1) * found[row]
                cell.length = end - cell.at
                length: Int = _piece_length(cell, separator) if separator.length else -1
                if length < 0 or found[row]:
                    cell.length = cell.length if length < 0 else length
                    break
                cell.at += length + separator.length
                cell.length = end - cell.at
            edges[2 * row] = cell.at - cells.data
            edges[2 * row + 1] = cell.at - cells.data + cell.length * found[row] + 1
    return Text(text.data, offsets, text.size, 2), flags
