"""Rewrite CSV as tab-separated text."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cython
from cython.cimports.gorpy.kernels.text.cells import (
    CR,
    LF,
    QUOTE,
    SPACE,
    TAB,
    Byte,
    Bytes,
    BytesOut,
    Int,
    Reader,
    Writer,
)
from cython.cimports.libc.string import memchr

from gorpy.kernels.text.cells import new_buffer

if TYPE_CHECKING:
    from gorpy.kernels import ByteArray


def csv_to_tabs(data: Bytes, size: Int, separator: Byte) -> tuple[ByteArray, int, int]:
    """Rewrite the whole records of RFC 4180 text as tab-separated lines. The text must end in a line feed.

    Return the new buffer, its size, and how many bytes of `data` were used. A CR before a line feed may stay.
    """
    buffer = new_buffer(size)
    memory: BytesOut = buffer
    text: Reader = cython.address(data[0])
    out: Writer = cython.address(memory[0])
    written: Int = 0
    at: Int = 0
    used: Int = 0  # up to the end of the last whole record
    whole: Int = 0  # the same, of what is written
    with cython.nogil:
        while at < size:
            quote: Int = _next_quote(text, at, size)
            _copy_plain(text + at, quote - at, separator, out + written)
            line: Int = _line_start(text + at, quote - at)
            if line:
                used, whole = at + line, written + line
            written += quote - at
            at = quote
            if at == size:
                break
            if at and text[at - 1] != separator and text[at - 1] != LF:  # within a cell, a quote is just a character
                out[written] = QUOTE
                written += 1
                at += 1
                continue
            at += 1
            while at < size and (text[at] != QUOTE or text[at + 1] == QUOTE):
                byte: Byte = text[at]
                out[written] = SPACE if byte == TAB or byte == LF or byte == CR else byte
                written += byte != CR or text[at + 1] != LF
                at += 1 + (byte == QUOTE)
            if at >= size:  # the cell goes on beyond this text, so its record is left for the next time
                break
            at += 1
    return buffer, whole, used


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _next_quote(text: Reader, at: Int, size: Int) -> Int:
    found: Reader = cython.cast(Reader, memchr(text + at, QUOTE, size - at))
    return found - text if found else size


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _copy_plain(text: Reader, size: Int, separator: Byte, out: Writer) -> cython.void:
    for at in range(size):
        byte: Byte = text[at]
        spaced: Byte = SPACE if byte == TAB else byte
        out[at] = TAB if byte == separator else spaced


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _line_start(text: Reader, at: Int) -> Int:
    while at and text[at - 1] != LF:
        at -= 1
    return at
