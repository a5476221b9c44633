"""Turn the column-packed blocks of .gorz files back into text. docs/formats.md gives the layout."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import cython
import numpy as np
from cython.cimports.gorpy.kernels.numbers.printing import put_integer
from cython.cimports.gorpy.kernels.text.cells import (
    LF,
    TAB,
    Bytes,
    BytesOut,
    Cell,
    EdgesOut,
    Int,
    Ints,
    IntsOut,
    Reader,
    Text,
    Word,
    Writer,
    cell_at,
    load,
    put,
    swap_bytes,
)
from cython.cimports.libc.string import memchr

from gorpy.kernels.text.cells import new_buffer, padded

if TYPE_CHECKING:
    from gorpy.kernels import ByteArray

# For each coding: the bytes in an item, whether items are signed, and whether they are summed.
CODINGS = {
    3: (4, 0, 0), 4: (2, 0, 0), 5: (1, 0, 0), 7: (0, 0, 1),
    9: (1, 0, 1), 10: (2, 0, 1), 11: (4, 0, 1), 12: (1, 1, 1), 13: (2, 1, 1),
    19: (0, 0, 0), 21: (0, 0, 1), 22: (1, 0, 0), 23: (0, 0, 0), 28: (1, 1, 1),
    24: (1, 0, 0), 25: (1, 1, 1), 29: (2, 1, 1),
}  # fmt: skip


def unpack(content: Any, shared: Text, shared_bounds: Ints, max_bytes: Int) -> ByteArray:
    """Turn one inflated, column-packed block into tab-separated lines.

    `shared` holds the strings of the file's table; those of a column lie between two of `shared_bounds`. A block that
    is damaged, or whose text could exceed `max_bytes`, raises ValueError.
    """
    width: Int = len(shared_bounds) - 1
    size: Int = len(content)
    buffer = padded(content)
    data: Bytes = buffer
    if size < width + 3:
        raise ValueError("it is cut short")
    count: Int = data[0] << 8 | data[1]
    if count * width > max_bytes // 8:
        raise ValueError("it is too large")
    items: IntsOut = np.empty(count * width + 1, np.int64)  # each cell's number, or the number of its string
    plan: IntsOut = np.zeros(3 * width, np.int64)  # for each column: whose strings (1 own, 2 shared), first, stop
    own: EdgesOut = np.empty(2 * (size + 1), np.int32)  # the start and length of each of the block's strings
    owned: Int = 0
    at: Int = width + 3
    column: Int
    item_size: Int
    signed_items: cython.bint
    summed: cython.bint
    for column in range(width):
        code: Int = data[2 + column]
        if code not in CODINGS:
            raise ValueError(f"it has the unknown coding {code}")
        item_size, signed_items, summed = CODINGS[code]
        base: Int = 0
        step: Int = 0
        strings: Int = 0
        if code <= 13:
            base = _item(cython.address(data[at]), 8, True)
            step = _item(cython.address(data[at + 8]), 4, True) if code == 7 else 0
            at += 12 if code == 7 else 8
        elif code == 21:
            base, step, strings = -1, 1, count
            at += 4
        elif code == 22 or code == 28:
            strings = data[at]
            at += 1
        elif code == 23:
            strings = 1
        if code == 24 or code == 25 or code == 29:
            plan[3 * column], plan[3 * column + 1], plan[3 * column + 2] = (
                2,
                shared_bounds[column],
                shared_bounds[column + 1],
            )
        elif code > 13:
            plan[3 * column], plan[3 * column + 1], plan[3 * column + 2] = 1, owned, owned + strings
        for _ in range(strings):
            end: Reader = (
                cython.cast(Reader, memchr(cython.address(data[at]), 0, size - at)) if at < size else cython.NULL
            )
            if not end:
                raise ValueError("it is cut short")
            own[2 * owned] = at
            own[2 * owned + 1] = end - cython.address(data[at])
            at += own[2 * owned + 1] + 1
            owned += 1
        if at + count * item_size > size:
            raise ValueError("it is cut short")
        for row in range(count):
            item: Word = _item(cython.address(data[at]), item_size, signed_items) if item_size else step
            items[row * width + column] = base + item
            base += item if summed else 0
            at += item_size
    total: Int = 0
    for row in range(count):
        for column in range(width):
            total += 1 + (
                _string(items[row * width + column], column, plan, data, own, shared).length if plan[3 * column] else 20
            )
    if total > max_bytes:
        raise ValueError("it is too large")
    result = new_buffer(total)
    text: BytesOut = result
    start: Writer = cython.address(text[0])
    out: Writer = start
    with cython.nogil:
        for row in range(count):
            for column in range(width):
                if plan[3 * column]:
                    out = put(out, _string(items[row * width + column], column, plan, data, own, shared))
                else:
                    out = put_integer(out, items[row * width + column])
                out[0] = TAB if column + 1 < width else LF
                out += 1
    return result[: out - start]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _item(at: Reader, size: Int, signed_item: cython.bint) -> Int:
    word: Word = swap_bytes(load(at))
    return cython.cast(Int, word) >> 64 - 8 * size if signed_item else cython.cast(Int, word >> 64 - 8 * size)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _string(number: Int, column: Int, plan: IntsOut, data: Bytes, own: EdgesOut, shared: Text) -> Cell:
    """Return a column's string with this number, or an empty cell if there is none."""
    cell = cython.declare(Cell)
    cell.at = cython.address(data[0])
    cell.length = 0
    if 0 <= number < plan[3 * column + 2] - plan[3 * column + 1]:
        number += plan[3 * column + 1]
        if plan[3 * column] == 2:
            return cell_at(shared.cells, number)
        cell.at += own[2 * number]
        cell.length = own[2 * number + 1]
    return cell
