"""Copy cells into new text: side by side, one after another, or joined in groups."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import cython
import numpy as np
from cython.cimports.gorpy.kernels.numbers.printing import put_integer
from cython.cimports.gorpy.kernels.text.building import Printed
from cython.cimports.gorpy.kernels.text.cells import (
    LF,
    TAB,
    BytesOut,
    Cell,
    Cells,
    EdgesOut,
    Int,
    Ints,
    Text,
    Word,
    Writer,
    cell_at,
    high_zeros,
    put,
    store,
    unsigned_at,
)
from cython.cimports.gorpy.kernels.text.prefetching import fetch_ahead

from gorpy.kernels.text.cells import TextBuilder, new_buffer

if TYPE_CHECKING:
    from gorpy.kernels import ByteArray, IntArray


def side_by_side(columns: Sequence[Text | IntArray], tabs: cython.bint = True) -> Text:
    """Join each row's cells into one line, with or without tabs between them. Integer columns are printed."""
    size: Int = len(columns[0])
    room: BytesOut = np.zeros((len(columns) + 1) * cython.sizeof(Printed), np.uint8)
    parts = cython.cast(cython.pointer[Printed], cython.address(room[0]))
    count: Int = 0
    total: Int = 0
    for column in columns:
        if isinstance(column, Text):
            text: Text = column
            total += text.byte_count()
            if text.stride == 0 and parts[count].glue_length + cell_at(text.cells, 0).length < 8:
                _add_glue(parts + count, cell_at(text.cells, 0), tabs)
                continue
            parts[count].cells = text.cells
        elif size:
            values: Ints = column
            parts[count].integers = cython.address(values[0])
            total += size * _widest(values)
        count += 1
        parts[count].glue, parts[count].glue_length = TAB * tabs, tabs
    data, offsets = new_buffer(total), np.empty(size + 1, np.int32)
    buffer: BytesOut = data
    edges: EdgesOut = offsets
    start: Writer = cython.address(buffer[0])
    out: Writer = start
    first: Cells = parts[0].cells
    ending_length: Int = parts[count].glue_length + 1 - tabs
    ending: Word = parts[count].glue ^ cython.cast(Word, LF ^ TAB * tabs) << 8 * (ending_length - 1)
    with cython.nogil:
        edges[0] = 0
        for row in range(size):
            fetch_ahead(first, row, size)
            for part in range(count):
                store(out, parts[part].glue)
                out += parts[part].glue_length
                if parts[part].integers:
                    out = put_integer(out, parts[part].integers[row])
                else:
                    out = put(out, cell_at(parts[part].cells, row))
            store(out, ending)
            out += ending_length
            edges[row + 1] = out - start
    return Text(data, offsets, size)


@cython.cfunc
@cython.exceptval(check=False)
def _add_glue(part: cython.pointer[Printed], constant: Cell, tabs: cython.bint) -> cython.void:
    word: Word = unsigned_at(constant.at, constant.length) | cython.cast(Word, TAB * tabs) << 8 * constant.length
    part[0].glue |= word << 8 * part[0].glue_length
    part[0].glue_length += constant.length + tabs


@cython.cfunc
def _widest(values: Ints) -> Int:
    """Return an upper bound on the bytes that any of the values takes when printed with a separator."""
    bits: Word = 1
    for row in range(values.shape[0]):
        bits |= values[row]
    return (64 - high_zeros(bits)) * 5 // 16 + 2


def grow_buffer(buffer: ByteArray, used: Int, needed: Int, done: Int, rows: Int) -> ByteArray:
    """Copy the `used` bytes of a buffer into a larger one, of at least `needed` bytes.

    Room for the worst case would be many times too much, and fresh pages are costly. So the size is extrapolated from
    the bytes taken by the first `done` of the `rows` rows.
    """
    grown = new_buffer(needed + min(used * (rows - done) // max(done, 1) * 9 // 8, 16 * needed))
    grown[:used] = buffer[:used]
    return grown


def stack(texts: Sequence[Text], width: Int = 1) -> Text:
    """Concatenate the rows of several Texts. If they all have `width` columns, those columns stay separate."""
    return TextBuilder.of(texts, width).text()


def join_groups(text: Text, bounds: Ints, separator: bytes | Text) -> Text:
    """Join the cells between each two neighbouring bounds into one cell.

    `separator` is either the same bytes for all the groups, or a Text with a separator for each group.
    """
    groups: Int = len(bounds) - 1
    glues: Text = Text.constant(separator, groups) if isinstance(separator, bytes) else separator
    room: Int = text.byte_count() + groups
    with cython.nogil:
        for group in range(groups):
            room += (bounds[group + 1] - bounds[group]) * cell_at(glues.cells, group).length
    data = new_buffer(room)
    offsets = np.empty(groups + 1, np.int32)
    buffer: BytesOut = data
    edges: EdgesOut = offsets
    cells: Cells = text.cells
    start: Writer = cython.address(buffer[0])
    out: Writer = start
    with cython.nogil:
        edges[0] = 0
        for group in range(groups):
            glue: Cell = cell_at(glues.cells, group)
            for row in range(bounds[group], bounds[group + 1]):
                fetch_ahead(cells, row, text.size)
                if row > bounds[group]:
                    out = put(out, glue)
                out = put(out, cell_at(cells, row))
            out[0] = LF
            out += 1
            edges[group + 1] = out - start
    return Text(data, offsets, groups)
