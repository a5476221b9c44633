"""The base-128 encoding of .gorz blocks, which stores seven bits in each byte and adds 33 to it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import cython
import numpy as np
from cython.cimports.gorpy.kernels.text.cells import (
    LF,
    TAB,
    Bytes,
    BytesOut,
    Cell,
    EdgesOut,
    Int,
    IntsOut,
    Reader,
    Text,
    Word,
    Writer,
    cell_at,
    load,
    put,
    store,
)
from cython.cimports.libc.string import memchr

from gorpy.kernels.text.cells import new_buffer, padded
from gorpy.kernels.text.splitting import count_lines

if TYPE_CHECKING:
    from gorpy.kernels import ByteArray, IntArray


def encode_lines(heads: Text, payloads: Text) -> Text:
    """Build each block's line: its head, followed by its payload in base 128."""
    data = new_buffer(heads.byte_count() + payloads.byte_count() * 8 // 7 + 8 * heads.size)
    offsets = np.zeros(heads.size + 1, np.int32)
    buffer: BytesOut = data
    edges: EdgesOut = offsets
    start: Writer = cython.address(buffer[0])
    with cython.nogil:
        for block in range(heads.size):
            out: Writer = _encode(
                cell_at(payloads.cells, block), put(start + edges[block], cell_at(heads.cells, block))
            )
            out[0] = LF
            edges[block + 1] = out + 1 - start
    return Text(data, offsets, heads.size)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _encode(payload: Cell, out: Writer) -> Writer:
    groups: Int = payload.length // 7
    for group in range(groups):
        store(out + 8 * group, _spread(load(payload.at + 7 * group)))
    rest: Word = (cython.cast(Word, 1) << 8 * (payload.length - 7 * groups)) - 1
    store(out + 8 * groups, _spread(load(payload.at + 7 * groups) & rest))
    return out + (8 * payload.length + 6) // 7


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _spread(word: Word) -> Word:
    word = word & 0xFFFFFFF | word << 4 & cython.cast(Word, 0x0FFFFFFF00000000)
    word = word & cython.cast(Word, 0x00003FFF00003FFF) | word << 2 & cython.cast(Word, 0x3FFF00003FFF0000)
    word = word & cython.cast(Word, 0x007F007F007F007F) | word << 1 & cython.cast(Word, 0x7F007F007F007F00)
    return word + cython.cast(Word, 0x2121212121212121)


def decode(content: Any) -> tuple[ByteArray, int]:
    """Decode base-128 text, and return a buffer and the number of bytes in it.

    Damage is found later, by the checksum of what was compressed.
    """
    data: Bytes = padded(content)
    result = new_buffer(len(content))
    out: BytesOut = result
    return result, _decode(cython.address(data[0]), len(content), cython.address(out[0]))


def decode_lines(data: Bytes, size: Int) -> tuple[ByteArray, IntArray, IntArray]:
    """Decode the payloads of block lines, which end in a line feed.

    Return a buffer, the payloads' bounds in it, and each line's type, which is -1 if the line is not a block.
    """
    count: Int = count_lines(data, size)
    result, offsets, types = new_buffer(size), np.zeros(count + 1, np.int64), np.empty(count, np.int64)
    out: BytesOut = result
    bounds: IntsOut = offsets
    kinds: IntsOut = types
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
            kinds[block] = line[0] if is_block else -1
            if is_block:
                written += _decode(line + 1, end - line - 1, cython.address(out[written]))
            bounds[block + 1] = written
            line = end + 1
    return result, offsets, types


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
