"""The coding of .gorz blocks: seven bits to a byte, each plus 33."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import cython
import numpy as np
from cython.cimports.gorpy.kernels.cells import (
    LF,
    TAB,
    Bytes,
    BytesOut,
    Int,
    IntsOut,
    Reader,
    Word,
    Writer,
    load,
    store,
)
from cython.cimports.libc.string import memchr

from gorpy.kernels.cells import new_buffer, padded
from gorpy.kernels.split import count_lines

if TYPE_CHECKING:
    from gorpy.kernels import ByteArray, IntArray


def encode(content: Any) -> ByteArray:
    size: Int = len(content)
    data: BytesOut = padded(content)
    result = new_buffer(size // 7 * 8 + 8)
    out: BytesOut = result
    with cython.nogil:
        store(cython.address(data[size]), 0)
        for group in range((size + 6) // 7):
            word: Word = load(cython.address(data[7 * group]))
            word = word & 0xFFFFFFF | word << 4 & cython.cast(Word, 0x0FFFFFFF00000000)
            word = word & cython.cast(Word, 0x00003FFF00003FFF) | word << 2 & cython.cast(Word, 0x3FFF00003FFF0000)
            word = word & cython.cast(Word, 0x007F007F007F007F) | word << 1 & cython.cast(Word, 0x7F007F007F007F00)
            store(cython.address(out[8 * group]), word + cython.cast(Word, 0x2121212121212121))
    return result[: (8 * size + 6) // 7]


def decode(content: Any) -> ByteArray:
    """The bytes that were coded. Damage is not found here, but by the checksum of what was compressed."""
    data: Bytes = padded(content)
    result = new_buffer(len(content))
    out: BytesOut = result
    return result[: _decode(cython.address(data[0]), len(content), cython.address(out[0]))]


def decode_lines(data: Bytes, size: Int) -> tuple[ByteArray, IntArray]:
    """Decode the payloads of block lines, which end in a line feed.

    Gives a buffer and, for each line, its type (-1 if the line is not a block) and its payload's start and stop.
    """
    count: Int = count_lines(data, size)
    result, table = new_buffer(size), np.zeros(3 * count, np.int64)
    out: BytesOut = result
    blocks: IntsOut = table
    line: Reader = cython.address(data[0])
    stop: Reader = line + size
    written: Int = 0
    with cython.nogil:
        for block in range(count):
            end: Reader = cython.cast(Reader, memchr(line, LF, stop - line))
            tabs: Int = 0
            while line < end and tabs < 2:
                tabs += line[0] == TAB
                line += 1
            # A tab in the payload is the key of a block that has lost its line, and libdeflate would pass over it.
            is_block: cython.bint = line < end and not memchr(line + 1, TAB, end - line - 1)
            blocks[3 * block] = line[0] if is_block else -1
            blocks[3 * block + 1] = written
            if is_block:
                written += _decode(line + 1, end - line - 1, cython.address(out[written]))
            blocks[3 * block + 2] = written
            line = end + 1
    return result, table.reshape(-1, 3)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _decode(at: Reader, size: Int, out: Writer) -> Int:
    for group in range((size + 7) // 8):
        word: Word = load(at + 8 * group) - cython.cast(Word, 0x2121212121212121)
        word = word & cython.cast(Word, 0x007F007F007F007F) | word >> 1 & cython.cast(Word, 0x3F803F803F803F80)
        word = word & cython.cast(Word, 0x00003FFF00003FFF) | word >> 2 & cython.cast(Word, 0x0FFFC0000FFFC000)
        store(out + 7 * group, word & 0xFFFFFFF | word >> 4 & cython.cast(Word, 0x00FFFFFFF0000000))
    return 7 * size // 8
