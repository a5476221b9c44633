"""Work on cells a character at a time. Text is UTF-8, and characters are code points."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cython
import numpy as np
from cython.cimports.gorpy.kernels.text.cells import (
    ZERO,
    Byte,
    Bytes,
    BytesOut,
    Cell,
    EdgesOut,
    Int,
    IntsOut,
    Text,
    Writer,
    cell_at,
    next_character,
    upper_case,
)
from cython.cimports.libc.string import memcpy

from gorpy.kernels.text.building import side_by_side

if TYPE_CHECKING:
    from gorpy.kernels import IntArray


def translated(text: Text, table: Bytes) -> Text:
    """Copy the cells, replacing each byte as `bytes.translate` would. The table must leave line ends alone."""
    copy: Text = side_by_side([text])
    data: BytesOut = copy.data
    size: Int = copy.byte_count()
    with cython.nogil:
        for at in range(size):
            data[at] = table[data[at]]
    return copy


def reverse(text: Text, by_operation: cython.bint = False) -> Text:
    """Reverse the characters of each cell.

    With `by_operation`, reverse a CIGAR's operations instead, each of which is digits and a character.
    """
    copy: Text = side_by_side([text])
    data: BytesOut = copy.data
    edges: EdgesOut = copy.edges
    with cython.nogil:
        for row in range(text.size):
            cell: Cell = cell_at(text.cells, row)
            end: Writer = cython.address(data[edges[row]]) + cell.length
            at: Int = 0
            while at < cell.length:
                stop: Int = at
                while by_operation and stop + 1 < cell.length and ZERO <= cell.at[stop] <= ZERO + 9:
                    stop += 1
                stop = next_character(cell, stop)
                if stop == at + 1:
                    (end - stop)[0] = cell.at[at]
                else:
                    memcpy(end - stop, cell.at + at, stop - at)
                at = stop
    return copy


def first_codes(text: Text) -> IntArray:
    """Return the code point of each cell's first character, or -1 for an empty cell."""
    result = np.empty(text.size, np.int64)
    out: IntsOut = result
    with cython.nogil:
        for row in range(text.size):
            cell: Cell = cell_at(text.cells, row)
            out[row] = _code(cell, 0) if cell.length else -1
    return result


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _code(cell: Cell, at: Int) -> Int:
    length: Int = min(next_character(cell, at) - at, 4)
    code: Int = cell.at[at] & 0x7F >> length if length > 1 else cell.at[at]
    for byte in range(1, length):
        code = code << 6 | cell.at[at + byte] & 0x3F
    return code


def mismatches(left: Text, right: Text) -> tuple[IntArray, IntArray]:
    """Compare each row's two cells character by character, as far as the shorter goes.

    Return the length of their common prefix, and the number of characters that differ.
    """
    prefixes, counts = np.zeros(left.size, np.int64), np.zeros(left.size, np.int64)
    agreeing: IntsOut = prefixes
    differing: IntsOut = counts
    with cython.nogil:
        for row in range(left.size):
            a: Cell = cell_at(left.cells, row)
            b: Cell = cell_at(right.cells, row)
            at: Int = 0
            other: Int = 0
            while at < a.length and other < b.length:
                differing[row] += _code(a, at) != _code(b, other)
                agreeing[row] += differing[row] == 0
                at = next_character(a, at)
                other = next_character(b, other)
    return prefixes, counts


def count_byte(text: Text, byte: Byte) -> IntArray:
    """Count the occurrences of a byte in each cell."""
    result = np.empty(text.size, np.int64)
    out: IntsOut = result
    with cython.nogil:
        for row in range(text.size):
            cell: Cell = cell_at(text.cells, row)
            count: Int = 0
            for at in range(cell.length):
                count += cell.at[at] == byte
            out[row] = count
    return result


# Reading cells from the left. Each row has a cursor, in bytes, which becomes -1 when what is wanted is not there.


def scan_digits(text: Text, cursors: IntsOut, min_digits: Int, max_digits: Int) -> IntArray:
    """Parse the unsigned number at each row's cursor, and move the cursor past it.

    At most `max_digits` digits are read. Where there are fewer than `min_digits`, the cursor becomes -1.
    """
    result = np.zeros(text.size, np.int64)
    out: IntsOut = result
    with cython.nogil:
        for row in range(text.size):
            if cursors[row] >= 0:
                cell: Cell = cell_at(text.cells, row)
                at: Int = cursors[row]
                while at < min(cell.length, cursors[row] + max_digits) and ZERO <= cell.at[at] <= ZERO + 9:
                    out[row] = out[row] * 10 + cell.at[at] - ZERO
                    at += 1
                cursors[row] = at if at - cursors[row] >= min_digits else -1
    return result


def scan_words(text: Text, cursors: IntsOut, words: Text, ignore_case: cython.bint = False) -> IntArray:
    """Return the index of the first of `words` that stands at each row's cursor, and move the cursor past it.

    Where none does, the cursor becomes -1.
    """
    result = np.zeros(text.size, np.int64)
    out: IntsOut = result
    with cython.nogil:
        for row in range(text.size):
            cell: Cell = cell_at(text.cells, row)
            start: Int = cursors[row]
            cursors[row] = -1
            for number in range(words.size if start >= 0 else 0):
                word: Cell = cell_at(words.cells, number)
                at: Int = 0
                while at < min(word.length, cell.length - start) and (
                    cell.at[start + at] == word.at[at]
                    or (ignore_case and upper_case(cell.at[start + at]) == upper_case(word.at[at]))
                ):
                    at += 1
                if at == word.length:
                    cursors[row] = start + at
                    out[row] = number
                    break
    return result
