"""Whether text that looks like numbers would lose something by being stored as numbers."""

from __future__ import annotations

import cython
from cython.cimports.gorpy.kernels.cells import MINUS, POINT, ZERO, Byte, Cell, Int, Text, cell_at


def would_lose(text: Text) -> tuple[bool, bool]:
    """Of cells that are numbers or gaps: whether any would as an integer, and whether any would as a double.

    A leading zero, a plus or a space is lost either way. A double keeps integers of 15 digits, the 17 digits that
    identify any other, and powers of ten up to 307.
    """
    is_padded: cython.bint = False
    is_rounded: cython.bint = False
    with cython.nogil:
        for row in range(text.size):
            cell: Cell = cell_at(text.cells, row)
            if cell.length == 0:
                continue
            at: Int = cell.at[0] == MINUS
            is_padded |= cell.at[0] <= ord("+") or cell.at[cell.length - 1] <= ord(" ")
            is_padded |= cell.at[at] == ZERO and (_is_digit(cell.at[at + 1]) if at + 1 < cell.length else at > 0)
            if cell.length > 15 or (cell.length > 4 and not _is_plain(cell)):
                is_rounded |= _is_rounded(cell, at)
    return bool(is_padded), bool(is_padded or is_rounded)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_digit(byte: Byte) -> cython.bint:
    return ZERO <= byte <= ZERO + 9


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_plain(cell: Cell) -> cython.bint:
    """It has no letter."""
    highest: Byte = 0
    for at in range(cell.length):
        highest |= cell.at[at]
    return highest < 64


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _is_rounded(cell: Cell, at: Int) -> cython.bint:
    first: Int = -1  # of the digits that are not 0
    last: Int = -1
    point: Int = -1
    count: Int = 0
    while at < cell.length and (_is_digit(cell.at[at]) or cell.at[at] == POINT):
        point = count if cell.at[at] == POINT else point
        if cell.at[at] > ZERO:
            first, last = count if first < 0 else first, count
        count += cell.at[at] != POINT
        at += 1
    if first < 0:
        return False
    if at == cell.length and point < 0:
        return count > 15
    sign: Int = -1 if at + 1 < cell.length and cell.at[at + 1] == MINUS else 1
    power: Int = 0
    for digit in range(at, cell.length):
        power = min(10 * power + cell.at[digit] - ZERO, 10000) if _is_digit(cell.at[digit]) else power
    power = sign * power + (count if point < 0 else point) - first - 1
    return last - first >= 17 or not -307 <= power <= 307
