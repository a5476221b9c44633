"""Find and compare the cells whose text says more than the integer or double that it is read as."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cython
import numpy as np
from cython.cimports.gorpy.kernels.text.cells import (
    LF,
    MINUS,
    PLUS,
    POINT,
    SPACE,
    ZERO,
    Byte,
    BytesOut,
    Cell,
    Doubles,
    DoublesOut,
    EdgesOut,
    Int,
    IntsOut,
    Text,
    Word,
    Writer,
    cell_at,
    load,
)
from cython.cimports.libc.math import fabs, isnan

from gorpy.kernels.text.cells import new_buffer

if TYPE_CHECKING:
    from gorpy.kernels import DoubleArray, IntArray

# Below the first, doubles have fewer digits, or none. From the second on, they lie further apart than integers.
MIN_NORMAL = cython.declare(cython.double, 2.2250738585072014e-308)
MIN_SPARSE = cython.declare(cython.double, 9007199254740992.0)
MAX_EXPONENT = cython.declare(Int, 10**14)
EXPONENT_DIGITS = cython.declare(Int, 15)


@cython.final
@cython.cclass
class NumberParts:
    """The parts of a number as it is written in a cell. `read` fills them in; offsets count from the cell's start."""

    is_negative: cython.bint
    has_point: cython.bint
    start: Int  # of the digits, or of the word
    stop: Int  # of the digits, where any exponent begins
    first: Int  # the first digit that is not 0, or -1
    last: Int
    significant: Int  # how many digits lie from first to last
    power: Int  # of ten, of the first

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def read(self, cell: Cell) -> cython.void:
        """Locate the sign, the digits and the point of a number, and work out its power of ten."""
        at: Int = 0
        while at < cell.length and cell.at[at] == SPACE:
            at += 1
        self.is_negative = at < cell.length and cell.at[at] == MINUS
        if at < cell.length and (cell.at[at] == MINUS or cell.at[at] == PLUS):
            at += 1
        self.start = at
        self.first = self.last = -1
        point: Int = -1
        while at < cell.length and (_is_digit(cell.at[at]) or cell.at[at] == POINT):
            if cell.at[at] == POINT:
                point = at
            elif cell.at[at] != ZERO:
                self.last = at
                if self.first < 0:
                    self.first = at
            at += 1
        self.stop = at
        self.has_point = point >= 0
        if point < 0:
            point = at
        self.significant = self.last - self.first + (0 if self.first < point < self.last else 1)
        self.power = _exponent(cell, at) + point - self.first - (1 if self.first < point else 0)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def has_leading_zero(self, cell: Cell) -> cython.bint:
        """Say whether the number starts with a zero and another digit, as 007 does."""
        return self.stop - self.start > 1 and cell.at[self.start] == ZERO and _is_digit(cell.at[self.start + 1])

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def has_excess_digits(self, cell: Cell) -> cython.bint:
        """Say whether the number has more digits than a double keeps.

        A double keeps integers of 15 digits, and the 17 digits that identify any other number.
        """
        if not self.has_point and self.stop == cell.length:
            return self.stop - self.start > 15
        return self.significant > 17

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def is_code(self, cell: Cell) -> cython.bint:
        """Say whether the cell looks like a code: digits, an E and digits, as in the well 10E1.

        The only such form in which programs print a double is 1e5.
        """
        if self.has_point or self.stop == self.start or self.stop + 1 >= cell.length:
            return False
        if not _is_digit(cell.at[self.stop + 1]):
            return False
        return cell.at[self.stop] == ord("E") or (cell.at[self.stop] == ord("e") and self.stop - self.start > 1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_digit(byte: Byte) -> cython.bint:
    return ZERO <= byte <= ZERO + 9


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _exponent(cell: Cell, start: Int) -> Int:
    value: Int = 0
    for at in range(start, cell.length):
        if _is_digit(cell.at[at]):
            value = min(10 * value + cell.at[at] - ZERO, MAX_EXPONENT)
    return -value if start + 1 < cell.length and cell.at[start + 1] == MINUS else value


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_ordinary(cell: Cell) -> cython.bint:
    """Say whether a cell is short, with no letter, and no zero, plus or space to pad it. Most numbers are."""
    if cell.length == 0:
        return True
    at: Int = 1 if cell.at[0] == MINUS else 0
    if cell.length > 15 or cell.at[0] <= PLUS or cell.at[cell.length - 1] <= SPACE:
        return False
    if cell.at[at] == ZERO and (_is_digit(cell.at[at + 1]) if at + 1 < cell.length else at > 0):
        return False
    letters: Word = 0x4040404040404040
    if cell.length < 8:
        return load(cell.at) << 8 * (8 - cell.length) & letters == 0
    return (load(cell.at) | load(cell.at + cell.length - 8)) & letters == 0


def would_lose(text: Text) -> tuple[bool, bool]:
    """Say whether cells that are numbers or gaps would lose something by being stored as integers, and as doubles.

    A leading zero, a plus, a space or a code such as 10E1 is lost either way. A double also loses excess digits, and
    powers of ten beyond 307.
    """
    is_padded: cython.bint = False
    is_rounded: cython.bint = False
    spelling: NumberParts = NumberParts()
    with cython.nogil:
        for row in range(text.size):
            cell: Cell = cell_at(text.cells, row)
            if _is_ordinary(cell):
                continue
            spelling.read(cell)
            is_padded |= cell.at[0] <= PLUS or cell.at[cell.length - 1] <= SPACE or spelling.has_leading_zero(cell)
            is_padded |= cell.length == 2 and spelling.is_negative and spelling.first < 0
            is_padded |= spelling.is_code(cell)
            if spelling.first >= 0:
                is_rounded |= spelling.has_excess_digits(cell) or not -307 <= spelling.power <= 307
    return bool(is_padded), bool(is_padded or is_rounded)


def id_like_rows(text: Text) -> IntArray:
    """Find the numbers that may be ids: those with leading zeros or excess digits, and codes such as 10E1."""
    result = np.empty(text.size, np.int64)
    rows: IntsOut = result
    count: Int = 0
    spelling: NumberParts = NumberParts()
    with cython.nogil:
        for row in range(text.size):
            cell: Cell = cell_at(text.cells, row)
            if _is_ordinary(cell):
                continue
            spelling.read(cell)
            if spelling.has_leading_zero(cell) or spelling.has_excess_digits(cell) or spelling.is_code(cell):
                rows[count] = row
                count += 1
    return result[:count]


def coarse_rows(text: Text, values: Doubles) -> IntArray:
    """Find the rows whose doubles may stand for several numbers: from 2^53 on, and the tiny ones that are not 0."""
    result = np.empty(text.size, np.int64)
    rows: IntsOut = result
    count: Int = 0
    min_normal: float = MIN_NORMAL
    min_sparse: float = MIN_SPARSE
    spelling: NumberParts = NumberParts()
    with cython.nogil:
        for row in range(values.shape[0]):
            size: float = fabs(values[row])
            if min_normal <= size < min_sparse or isnan(size):
                continue
            if size == 0:
                cell: Cell = cell_at(text.cells, row)
                if cell.length < 6:  # shorter than 1e-324
                    continue
                spelling.read(cell)
                if spelling.first < 0:
                    continue
            rows[count] = row
            count += 1
    return result[:count]


def value_keys(text: Text) -> Text:
    """Make keys whose order as bytes is that of the cells' exact values. The cells are numbers, and not NaN.

    A key starts with 1 for -Infinity, 2 for a negative number, 3 for zero, 4 for a positive one and 5 for Infinity.
    The power of ten and the significant digits follow. In a negative number each digit d is 9 - d, and a colon, which
    is above every digit, ends them.
    """
    data = new_buffer(text.byte_count() + text.size * (EXPONENT_DIGITS + 3))
    edges = np.zeros(text.size + 1, np.int32)
    buffer: BytesOut = data
    ends: EdgesOut = edges
    spelling: NumberParts = NumberParts()
    with cython.nogil:
        out: Writer = cython.address(buffer[0])
        for row in range(text.size):
            cell: Cell = cell_at(text.cells, row)
            spelling.read(cell)
            if spelling.first >= 0:
                out = _put_key(out, cell, spelling)
            elif spelling.stop == spelling.start:
                out[0] = ord("1") if spelling.is_negative else ord("5")
                out += 1
            else:
                out[0] = ord("3")
                out += 1
            out[0] = LF
            out += 1
            ends[row + 1] = out - cython.address(buffer[0])
    return Text(data, edges, text.size)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _put_key(out: Writer, cell: Cell, spelling: NumberParts) -> Writer:
    power: Int = spelling.power + 2 * MAX_EXPONENT
    for at in range(EXPONENT_DIGITS, 0, -1):
        out[at] = ZERO + power % 10
        power //= 10
    length: Int = 1 + EXPONENT_DIGITS
    for at in range(spelling.first, spelling.last + 1):
        if cell.at[at] != POINT:
            out[length] = cell.at[at]
            length += 1
    if not spelling.is_negative:
        out[0] = ord("4")
        return out + length
    out[0] = ord("2")
    for at in range(1, length):
        out[at] = 2 * ZERO + 9 - out[at]
    out[length] = ord(":")
    return out + length + 1


def scientific(text: Text) -> tuple[DoubleArray, IntArray]:
    """Split each number's magnitude into a factor from 1 up to 10, and a power of ten.

    Zero, and words such as NaN, have the factor 0.
    """
    results = np.zeros(text.size), np.zeros(text.size, np.int64)
    factors: DoublesOut = results[0]
    powers: IntsOut = results[1]
    spelling: NumberParts = NumberParts()
    with cython.nogil:
        for row in range(text.size):
            cell: Cell = cell_at(text.cells, row)
            spelling.read(cell)
            if spelling.first >= 0:
                digits: float = 0
                scale: float = 1
                for at in range(spelling.first, min(spelling.last + 1, spelling.first + 19)):
                    if cell.at[at] != POINT:
                        digits = 10 * digits + (cell.at[at] - ZERO)
                        scale *= 10
                factors[row] = digits / (scale / 10)
                powers[row] = spelling.power
    return results
