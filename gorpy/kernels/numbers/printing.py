"""Print integers, floats and doubles in GOR's default notation."""

from __future__ import annotations

import cython
import numpy as np
from cython.cimports.gorpy.kernels.text.cells import (
    COMMA,
    LF,
    MINUS,
    POINT,
    ZERO,
    Bytes,
    BytesOut,
    Doubles,
    EdgesOut,
    Int,
    Ints,
    Reader,
    Text,
    Word,
    Writer,
    low_zeros,
    store,
)
from cython.cimports.libc.math import fabs, floor, isinf, isnan, log10, rint, signbit
from cython.cimports.libc.math import pow as c_pow
from cython.cimports.libc.string import memchr, memcpy

from gorpy.kernels.text.cells import new_buffer

# The digits of each number below 1000, and in the fourth byte how many they are.
SMALL = cython.declare(
    cython.uint[1000], [int.from_bytes(b"%d" % n, "little") | len(str(n)) << 24 for n in range(1000)]
)
# The four digits of each number below 10,000, one in each byte.
FOURS = cython.declare(cython.uint[10000])
number = cython.declare(cython.uint)
for number in range(10000):
    FOURS[number] = number // 1000 | number // 100 % 10 << 8 | number // 10 % 10 << 16 | number % 10 << 24


def print_integers(values: Ints) -> Text:
    """Print each integer in decimal, as one cell."""
    size: Int = len(values)
    data, offsets = new_buffer(21 * size), np.empty(size + 1, np.int32)
    buffer: BytesOut = data
    edges: EdgesOut = offsets
    start: Writer = cython.address(buffer[0])
    out: Writer = start
    with cython.nogil:
        edges[0] = 0
        for row in range(size):
            out = _put_integer(out, values[row])
            out[0] = LF
            out += 1
            edges[row + 1] = out - start
    return Text(data, offsets, size)


def put_integer(out: Writer, value: Int) -> Writer:
    """Write an integer, and up to seven bytes of rubbish after it. Return the end of its digits."""
    return _put_integer(out, value)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _put_integer(out: Writer, value: Int) -> Writer:
    if cython.cast(Word, value) < 1000:
        store(out, SMALL[value])
        return out + (SMALL[value] >> 24)
    out[0] = MINUS
    out += value < 0
    size: Word = -cython.cast(Word, value) if value < 0 else value
    if size >= 100000000:
        out = put_integer(out, size // 100000000)
        store(out, _eight_digits(size % 100000000) + cython.cast(Word, 0x3030303030303030))
        return out + 8
    digits: Word = _eight_digits(size)
    zeros: Int = low_zeros(digits | cython.cast(Word, 1) << 56) >> 3
    store(out, digits + cython.cast(Word, 0x3030303030303030) >> 8 * zeros)
    return out + 8 - zeros


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _eight_digits(value: Word) -> Word:
    """Return the eight decimal digits of a value, one in each byte of a word."""
    return FOURS[value // 10000] | cython.cast(Word, FOURS[value % 10000]) << 32


def print_floats(stored: Bytes) -> Text:
    """Print single-precision numbers, which are given as their raw bytes."""
    size: Int = len(stored) // 4
    data, offsets = new_buffer(16 * size), np.zeros(size + 1, np.int32)
    buffer: BytesOut = data
    edges: EdgesOut = offsets
    start: Writer = cython.address(buffer[0])
    with cython.nogil:
        for row in range(size):
            end: Writer = put_float(start + edges[row], cython.address(stored[4 * row]))
            end[0] = LF
            edges[row + 1] = end + 1 - start
    return Text(data, offsets, size)


def put_float(out: Writer, stored: Reader) -> Writer:
    """Write a single-precision number as a double is written, but with the fewest digits that identify it as such."""
    value: cython.float = 0
    memcpy(cython.address(value), stored, 4)
    out[0] = MINUS
    out += signbit(value) != 0 and not isnan(value)
    size: float = fabs(value)
    if isnan(value) or isinf(value) or size == 0:
        memcpy(out, b"Infinity" if isinf(value) else b"NaN....." if isnan(value) else b"0.0.....", 8)
        return out + (8 if isinf(value) else 3)
    power: Int = cython.cast(Int, floor(log10(size)))
    unit: float = c_pow(10, power)
    while cython.cast(cython.float, rint(size / unit) * unit) != size:
        power -= 1
        unit /= 10
    scratch = cython.declare(cython.uchar[48])
    digits: Writer = scratch
    count: Int = put_integer(digits, cython.cast(Int, rint(size / unit))) - digits
    if not -3 < count + power <= 7:
        digits[count] = ord("e")
        return _put_scientific(out, digits, put_integer(digits + count + 1, power))
    while digits[count - 1] == ZERO:
        count -= 1
        power += 1
    for place in range(max(count + power - 1, 0), min(power, -1) - 1, -1):
        out[0] = POINT
        out += place == -1
        out[0] = digits[count + power - 1 - place] if power <= place < count + power else ZERO
        out += 1
    return out


def lay_out_doubles(values: Doubles, json: Bytes) -> Text:
    """Print doubles as GOR does, given their shortest digits as a JSON array."""
    size: Int = len(values)
    data, offsets = new_buffer(25 * size), np.empty(size + 1, np.int32)
    buffer: BytesOut = data
    edges: EdgesOut = offsets
    start: Writer = cython.address(buffer[0])
    out: Writer = start
    at: Reader = cython.address(json[0]) + 1
    closing: Reader = at + len(json) - 2
    with cython.nogil:
        edges[0] = 0
        for row in range(size):
            value: float = values[row]
            end: Reader = cython.cast(Reader, memchr(at, COMMA, closing - at)) if row + 1 < size else closing
            if 1e-3 <= fabs(value) < 1e7 or value == 0:
                if at + 32 <= closing:
                    memcpy(out, at, 32)
                else:
                    memcpy(out, at, end - at)
                out += end - at
            elif isnan(value):
                memcpy(out, b"NaN", 3)
                out += 3
            else:
                out[0] = MINUS
                out += value < 0
                if isinf(value):
                    memcpy(out, b"Infinity", 8)
                    out += 8
                else:
                    out = _put_scientific(out, at + (value < 0), end)
            out[0] = LF
            out += 1
            edges[row + 1] = out - start
            at = end + 1
    return Text(data, offsets, size)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _put_scientific(out: Writer, at: Reader, end: Reader) -> Writer:
    digits = cython.declare(cython.uchar[40])
    count: Int = 0
    exponent: Int = -1
    whole: cython.bint = True
    while at < end and at[0] != ord("e"):
        if at[0] == POINT:
            whole = False
        elif count or at[0] != ZERO:
            digits[count] = at[0]
            count += 1
            exponent += whole
        else:
            exponent -= not whole
        at += 1
    written: Int = 0
    for offset in range(1, end - at):
        if at[offset] >= ZERO:
            written = written * 10 + at[offset] - ZERO
    exponent += -written if at < end and at[1] == MINUS else written
    while digits[count - 1] == ZERO:
        count -= 1
    digits[count] = ZERO
    count = max(count, 2)
    out[0] = digits[0]
    out[1] = POINT
    memcpy(out + 2, cython.address(digits[1]), count - 1)
    out[count + 1] = ord("E")
    return put_integer(out + count + 2, exponent)
