"""Print numbers in a chosen layout."""

from __future__ import annotations

import cython
import numpy as np
from cython.cimports.gorpy.kernels.numbers.printing import put_integer
from cython.cimports.gorpy.kernels.text.cells import (
    LF,
    MINUS,
    PLUS,
    POINT,
    SPACE,
    ZERO,
    Byte,
    Bytes,
    BytesOut,
    Cell,
    EdgesOut,
    Int,
    Ints,
    Text,
    Word,
    Writer,
    cell_at,
    put,
)
from cython.cimports.libc.string import memmove, memset

from gorpy.kernels.text.cells import new_buffer


@cython.final
@cython.cclass
class DecimalDigits:
    """A number held as decimal digits, the first of which has the weight 10^exponent. Zero has no digits."""

    digits = cython.declare(cython.uchar[32])
    count: Int
    exponent: Int


def print_in_base(values: Ints, alphabet: Bytes, width: Int) -> Text:
    """Print integers in the base whose digits are `alphabet`, padded to `width` with the first of those."""
    size: Int = len(values)
    data, offsets = new_buffer((max(width, 20) + 2) * size), np.zeros(size + 1, np.int32)
    buffer: BytesOut = data
    edges: EdgesOut = offsets
    base: Word = len(alphabet)
    digits = cython.declare(cython.uchar[64])
    at: Int = 0
    with cython.nogil:
        for row in range(size):
            buffer[at] = MINUS
            at += values[row] < 0
            left: Word = -cython.cast(Word, values[row]) if values[row] < 0 else values[row]
            count: Int = 0
            while left or not count:
                digits[count] = alphabet[left % base]
                left //= base
                count += 1
            for place in range(max(count, width) - 1, -1, -1):
                buffer[at] = digits[place] if place < count else alphabet[0]
                at += 1
            buffer[at] = LF
            at += 1
            edges[row + 1] = at
    return Text(data, offsets, size)


def round_printed(printed: Text, style: str, widths: Ints, precisions: Ints) -> Text:
    """Reformat printed doubles in the style f, e or g, rounding their digits half away from zero as Java does.

    A positive width pads with spaces on the left, and a negative one on the right. NaN is not padded.
    """
    size: Int = printed.size
    letter: Byte = ord(style)
    room: Int = 0
    number: DecimalDigits = DecimalDigits()
    with cython.nogil:
        for row in range(size):
            cell: Cell = cell_at(printed.cells, row)
            is_long: cython.bint = cell.at[cell.length - 1] <= ZERO + 9 and _exponent_at(cell) < cell.length
            room += max(widths[row], -widths[row]) + precisions[row] + (320 if is_long else 16)
    data, offsets = new_buffer(room), np.zeros(size + 1, np.int32)
    buffer: BytesOut = data
    edges: EdgesOut = offsets
    with cython.nogil:
        for row in range(size):
            cell = cell_at(printed.cells, row)
            start: Writer = cython.address(buffer[edges[row]])
            end: Writer = start
            if cell.at[cell.length - 1] > ZERO + 9:  # NaN or Infinity
                end = put(start, cell)
            else:
                start[0] = MINUS
                _read(cell, number)
                end = _put_number(start + (cell.at[0] == MINUS), number, letter, precisions[row])
            length: Int = end - start
            blanks: Int = max(widths[row], -widths[row]) - length
            if blanks > 0 and cell.at[0] != ord("N"):
                memmove(start + (blanks if widths[row] > 0 else 0), start, length)
                memset(start if widths[row] > 0 else end, SPACE, blanks)
                length += blanks
            start[length] = LF
            edges[row + 1] = edges[row] + length + 1
    return Text(data, offsets, size)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _exponent_at(cell: Cell) -> Int:
    for at in range(max(0, cell.length - 5), cell.length):
        if cell.at[at] == ord("E"):
            return at
    return cell.length


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _read(cell: Cell, number: DecimalDigits) -> cython.void:
    end: Int = _exponent_at(cell)
    count: Int = 0
    exponent: Int = 0
    at: Int
    for at in range(end + 1, cell.length):
        exponent = exponent * 10 + cell.at[at] - ZERO if cell.at[at] != MINUS else 0
    exponent = -exponent if end < cell.length and cell.at[end + 1] == MINUS else exponent
    is_whole: cython.bint = True
    for at in range(1 if cell.at[0] == MINUS else 0, end):
        if cell.at[at] == POINT:
            is_whole = False
        elif count or cell.at[at] != ZERO:
            number.digits[count] = cell.at[at]
            count += 1
            exponent += is_whole
        else:
            exponent -= not is_whole
    number.count = count
    number.exponent = exponent - 1 if count else 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _round(number: DecimalDigits, kept: Int) -> cython.void:
    if kept >= number.count:
        return
    goes_up: cython.bint = kept >= 0 and number.digits[kept] >= ZERO + 5
    while goes_up and kept > 0 and number.digits[kept - 1] == ZERO + 9:
        kept -= 1
    number.count = max(kept, 1 if goes_up else 0)
    if goes_up and kept > 0:
        number.digits[kept - 1] += 1
    elif goes_up:
        number.digits[0] = ZERO + 1
        number.exponent += 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _put_number(out: Writer, number: DecimalDigits, style: Byte, precision: Int) -> Writer:
    is_plain: cython.bint = style == ord("f")
    precision = max(precision - 1, 0) if style == ord("g") else precision
    _round(number, precision + 1 + (number.exponent if is_plain else 0))
    exponent: Int = number.exponent
    if style == ord("g") and -4 <= exponent <= precision:
        is_plain = True
        precision -= exponent
    first: Int = exponent if is_plain else 0  # the place of the first digit
    for place in range(max(first, 0), -precision - 1, -1):
        out[0] = POINT
        out += place == -1
        out[0] = number.digits[first - place] if 0 <= first - place < number.count else ZERO
        out += 1
    if is_plain:
        return out
    out[0] = ord("e")
    out[1] = MINUS if exponent < 0 else PLUS
    out[2] = ZERO
    return put_integer(out + 2 + (-10 < exponent < 10), max(exponent, -exponent))
