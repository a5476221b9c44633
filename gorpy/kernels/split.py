"""Find the lines and cells of tab-separated text."""

from __future__ import annotations

from typing import Any

import cython
import numpy as np
from cython.cimports.gorpy.kernels.cells import (
    CR,
    HASH,
    LF,
    QUOTE,
    SPACE,
    TAB,
    Byte,
    Bytes,
    BytesOut,
    Edge,
    EdgesOut,
    Int,
    Reader,
    Text,
    Word,
    Writer,
    cell_at,
    load,
    put,
)
from cython.cimports.libc.string import memchr, memcmp, memcpy

from gorpy.kernels.cells import new_buffer

# For each pattern of separators among eight bytes: how many there are, and where the cells after them start.
COUNTS = cython.declare(Byte[256])
OFFSETS = cython.declare(Edge[2048])


def _fill_tables() -> None:
    pattern: Int
    bit: Int
    for pattern in range(256):
        COUNTS[pattern] = 0
        for bit in range(8):
            if pattern >> bit & 1:
                OFFSETS[pattern * 8 + COUNTS[pattern]] = bit + 1
                COUNTS[pattern] += 1


_fill_tables()


def count_lines(data: Bytes, size: Int) -> int:
    """The number of line feeds in the first `size` bytes."""
    total: Int = 0
    at: Int = 0
    lane: Int
    lanes = cython.declare(Byte[64])
    text: Reader = cython.address(data[0])
    with cython.nogil:
        while at + 64 <= size:
            for lane in range(64):
                lanes[lane] = 0
            stop: Int = min(size - 63, at + 64 * 255)
            while at < stop:
                for lane in range(64):
                    lanes[lane] += text[at + lane] == LF
                at += 64
            for lane in range(64):
                total += lanes[lane]
        for lane in range(at, size):
            total += text[lane] == LF
    return total


def split_clean(data: Bytes, size: Int, width: Int, odd_start: Byte = LF) -> Any:
    """The edges of lines that each have `width` cells; None if any has not, or may need `tidy`.

    That is a line that is empty, ends in CR, or starts with # or `odd_start`. The last of the `size` bytes is a line feed, and padding follows.
    """
    rows: Int = count_lines(data, size)
    wanted: Int = rows * width + 1
    if wanted > size + 1:
        return None
    result = np.empty(wanted + 80, np.int32)
    edges: EdgesOut = result
    text: Reader = cython.address(data[0])
    flags = cython.declare(Byte[64])
    starts = cython.declare(Edge[8])
    found: Int = 1
    at: Int = 0
    lane: Int
    word: Int
    odd: Int = 0
    with cython.nogil:
        edges[0] = 0
        while at < size and found <= wanted:
            for lane in range(64):
                flags[lane] = cython.cast(Byte, text[at + lane] - TAB) < 2
            for word in range(8):
                # The product gathers the eight flags into the top byte.
                pattern: Word = load(cython.address(flags[word * 8])) * cython.cast(Word, 0x0102040810204080) >> 56
                base: Edge = at + word * 8
                for lane in range(8):
                    starts[lane] = OFFSETS[pattern * 8 + lane] + base
                memcpy(cython.address(edges[found]), starts, 32)
                found += COUNTS[pattern]
            at += 64
        while edges[found - 1] > size:  # separators seen in the padding
            found -= 1
        if found == wanted and rows:
            for lane in range(rows):
                start: Int = edges[lane * width]
                end: Int = edges[lane * width + width] - 1
                odd |= (text[end] != LF) | (text[max(end - 1, 0)] == CR) | (start == end)
                odd |= (text[start] == HASH) | (text[start] == odd_start)
    return result[:wanted] if found == wanted and not odd else None


def tidy(data: Bytes, size: Int, shortest: Int, trim: cython.bint, skipped: Text) -> tuple[Any, int, Any]:
    """Copy lines without the CR at their end.

    Those are left out that start as one of `skipped` does, or have fewer than `shortest` bytes; with `trim`, leading
    tabs and spaces are not counted.
    Gives the new buffer, its size, and where each kept line stood in `data`.
    """
    buffer = new_buffer(size)
    origins = np.empty(count_lines(data, size), np.int32)
    out: BytesOut = buffer
    starts: EdgesOut = origins
    text: Reader = cython.address(data[0])
    at: Int = 0
    written: Int = 0
    kept: Int = 0
    with cython.nogil:
        while at < size:
            end: Int = cython.cast(Reader, memchr(text + at, LF, size - at)) - text
            stop: Int = end
            while stop > at and text[stop - 1] == CR:
                stop -= 1
            visible: Int = at
            while trim and visible < stop and (text[visible] == TAB or text[visible] == SPACE):
                visible += 1
            keep: cython.bint = stop - visible >= shortest
            for which in range(skipped.size):
                prefix = cell_at(skipped.cells, which)
                if prefix.length <= stop - at and memcmp(text + at, prefix.at, prefix.length) == 0:
                    keep = False
            if keep:
                memcpy(cython.address(out[written]), text + at, stop - at)
                written += stop - at + 1
                out[written - 1] = LF
                starts[kept] = at
                kept += 1
            at = end + 1
    return buffer, written, origins[:kept]


def split_ragged(data: Bytes, size: Int, width: Int) -> tuple[Any, Any]:
    """The edges of lines with any number of cells, and that number for each line.

    A missing cell starts where the next line does, and surplus cells belong to the last column. In a line with too
    many tabs, those between a closed pair of double quotes do not separate.
    """
    rows: Int = count_lines(data, size)
    result = new_buffer(4 * (rows * width + 1))[: 4 * (rows * width + 1)].view(np.int32)
    cell_counts = np.empty(rows, np.int32)
    edges: EdgesOut = result
    counts: EdgesOut = cell_counts
    text: Reader = cython.address(data[0])
    at: Int = 0
    row: Int
    with cython.nogil:
        for row in range(rows):
            end: Int = cython.cast(Reader, memchr(text + at, LF, size - at)) - text
            counts[row] = _split_line(text, at, end, False, edges, row * width, width)
            if counts[row] > width:
                counts[row] = _split_line(text, at, end, True, edges, row * width, width)
            at = end + 1
        edges[rows * width] = size
    return result, cell_counts


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _split_line(text: Reader, at: Int, end: Int, quotes: cython.bint, edges: EdgesOut, first: Int, width: Int) -> Int:
    count: Int = 1
    edges[first] = at
    while at < end:
        if text[at] == TAB:
            if count < width:
                edges[first + count] = at + 1
            count += 1
        elif quotes and text[at] == QUOTE:
            closing: Reader = cython.cast(Reader, memchr(text + at + 1, QUOTE, end - at - 1))
            if closing:
                at = closing - text
        at += 1
    for missing in range(count, width):
        edges[first + missing] = end + 1
    return count


def fill_short(lines: Text, counts: EdgesOut) -> tuple[Any, int]:
    """Copy ragged lines, adding empty cells to the short ones. Gives the new buffer and its size."""
    buffer = new_buffer(lines.byte_count() + lines.size * lines.width)
    out: BytesOut = buffer
    start: Writer = cython.address(out[0])
    at: Writer = start
    with cython.nogil:
        for row in range(lines.size):
            at = put(at, cell_at(lines.cells, row))
            for _ in range(counts[row], lines.width):
                at[0] = TAB
                at += 1
            at[0] = LF
            at += 1
    return buffer, at - start


def bisect_runs(data: Bytes, size: Int) -> list[tuple[bytes, int]]:
    """Where the first cell of a line changes: each new value, with its line's offset.

    It bisects, and so takes lines between two with the same first cell to have that cell too.
    """
    text: Reader = cython.address(data[0])
    runs = []
    at: Int = _row_from(text, 0, size)
    while at < size:
        length: Int = 0
        while text[at + length] != TAB and text[at + length] != LF:
            length += 1
        runs.append((text[at : at + length], at))
        inside: Int = _row_from(text, at + 1, size)  # every line before this is in the run
        beyond: Int = size  # no line that starts from here on is
        while inside < beyond:
            middle: Int = (inside + beyond) // 2
            line: Int = _row_from(text, middle, size)
            if line < beyond and line + length < size and memcmp(text + line, text + at, length + 1) == 0:
                inside = _row_from(text, line + 1, size)
            else:
                beyond = middle
        at = inside
    return runs


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _row_from(text: Reader, at: Int, size: Int) -> Int:
    """The first line that starts at or after `at` and is not blank or a comment."""
    while at < size and ((at > 0 and text[at - 1] != LF) or text[at] <= SPACE or text[at] == HASH):
        at = cython.cast(Reader, memchr(text + at, LF, size - at)) - text + 1
    return at


def csv_to_tabs(data: Bytes, size: Int, separator: Byte) -> tuple[Any, int, int]:
    """Rewrite the whole records among RFC 4180 text as tab-separated lines.

    Gives the new buffer, its size, and how many bytes of `data` were used.
    """
    buffer = new_buffer(size)
    out: BytesOut = buffer
    written: Int = 0
    whole: Int = 0
    used: Int = 0
    at: Int = 0
    quoted: cython.bint = False
    cell_start: cython.bint = True
    with cython.nogil:
        while at < size:
            byte: Byte = data[at]
            at += 1
            following: Byte = data[at] if at < size else 0
            if byte == QUOTE and quoted and following == QUOTE:
                at += 1
            elif byte == QUOTE and (quoted or cell_start):
                quoted = not quoted
                cell_start = False
                continue
            elif byte == CR and following == LF:
                continue
            cell_start = not quoted and (byte == separator or byte == LF)
            if not cell_start:
                out[written] = SPACE if byte == TAB or byte == LF or byte == CR else byte
            elif byte == LF:
                out[written] = LF
                whole = written + 1
                used = at
            else:
                out[written] = TAB
            written += 1
    return buffer, whole, used
