"""Write variants anew: each by itself (VARNORM), or against its neighbours' stretch of reference (VARMERGE)."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import cython
import numpy as np
from cython.cimports.gorpy.kernels.bases import Bases
from cython.cimports.gorpy.kernels.cells import (
    COMMA,
    Byte,
    BytesOut,
    Cell,
    EdgesOut,
    Int,
    Ints,
    IntsOut,
    Reader,
    Text,
    Writer,
    cell_at,
    compare_cells,
    load,
    put,
    upper_case,
)
from cython.cimports.libc.string import memchr, memcpy, memmove

from gorpy.kernels.cells import PADDING, new_buffer

if TYPE_CHECKING:
    from gorpy.kernels import BoolArray, IntArray


@cython.final
@cython.cclass
class Spellings:
    """Variants that can be rewritten. New text is added at the end of one buffer."""

    size: Int
    used: Int
    starts: IntsOut
    data: BytesOut
    edges: EdgesOut  # four for each row: those of its ref, and of its alt
    marks: BytesOut  # which rows have been worked on

    def __init__(self, positions: Ints, refs: Text, alts: Text) -> None:
        self.size, self.used, self.starts = refs.size, 0, np.array(positions)
        self.data = new_buffer(2 * (refs.byte_count() + alts.byte_count()))
        self.edges, self.marks = np.zeros(4 * refs.size + 4, np.int32), np.zeros(refs.size, np.uint8)
        with cython.nogil:
            for row in range(self.size):
                self.settle(row, 0, self.top(), put(self.top(), cell_at(refs.cells, row)))
                self.settle(row, 1, self.top(), put(self.top(), cell_at(alts.cells, row)))

    def columns(self) -> tuple[IntArray, Text, Text, BoolArray]:
        """The positions, the refs, the alts, and which rows have been worked on."""
        data, edges = np.asarray(self.data), np.asarray(self.edges)
        refs, alts = Text(data, edges, self.size, 4), Text(data, edges, self.size, 4, 2)
        return np.asarray(self.starts), refs, alts, np.asarray(self.marks).view(np.bool_)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def cell(self, row: Int, column: Int) -> Cell:
        cell = cython.declare(Cell)
        cell.at = cython.address(self.data[self.edges[4 * row + 2 * column]])
        cell.length = self.edges[4 * row + 2 * column + 1] - self.edges[4 * row + 2 * column] - 1
        return cell

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def is_simple(self, row: Int) -> cython.bint:
        ref: Cell = self.cell(row, 0)
        alt: Cell = self.cell(row, 1)
        return ref.length == alt.length and (ref.length == 1 or compare_cells(ref, alt) == 0)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def top(self) -> Writer:
        return cython.address(self.data[self.used])

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def settle(self, row: Int, column: Int, start: Writer, end: Writer) -> cython.void:
        """Take this new text for a row's ref or alt."""
        self.used += end - self.top()
        self.edges[4 * row + 2 * column] = self.used - (end - start)
        self.edges[4 * row + 2 * column + 1] = self.used + 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def reserve(self, count: Int) -> Int:
        """Make room at the top. Cells that were fetched before are no longer good."""
        if self.used + count + 320 > self.data.shape[0]:
            with cython.gil:
                self.data = _grown(self.data, self.used + count)
        return 0


def _grown(old: Any, size: Int) -> Any:
    new = new_buffer(max(size, min(2 * size, 1 << 30), len(old) - PADDING))
    new[: len(old)] = old
    return new


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_separator(byte: Byte) -> cython.bint:
    return byte == COMMA or byte == ord("/") or byte == ord("|")


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _first_separator(alt: Cell) -> Byte:
    for at in range(alt.length):
        if _is_separator(alt.at[at]):
            return alt.at[at]
    return COMMA


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _allele(alt: Cell, start: Int, separator: Byte) -> Cell:
    alt.at += start
    alt.length -= start
    found: Reader = cython.cast(Reader, memchr(alt.at, separator, alt.length))
    if found:
        alt.length = found - alt.at
    return alt


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _common_prefix(a: Cell, b: Cell, most: Int) -> Int:
    count: Int = 0
    while count + 8 <= most and load(a.at + count) == load(b.at + count):
        count += 8
    while count < most and a.at[count] == b.at[count]:
        count += 1
    return count


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _common_suffix(a: Cell, b: Cell, most: Int) -> Int:
    count: Int = 0
    while count + 8 <= most and load(a.at + a.length - 8 - count) == load(b.at + b.length - 8 - count):
        count += 8
    while count < most and a.at[a.length - 1 - count] == b.at[b.length - 1 - count]:
        count += 1
    return count


def normalise(
    rows: Spellings, start: Int, stop: Int, bases: Bases, leftward: cython.bint, anchored: cython.bint
) -> None:
    """Trim these variants, and move their insertions and deletions as far as the sequence allows."""
    with cython.nogil:
        for row in range(start, stop):
            if not rows.is_simple(row):
                rows.marks[row] = True
                rows.reserve(2 * rows.cell(row, 0).length + rows.cell(row, 1).length + 256)
                _normalise(rows, row, bases, -1 if leftward else 1, anchored)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _normalise(rows: Spellings, row: Int, bases: Bases, direction: Int, anchored: cython.bint) -> cython.void:
    ref: Cell = rows.cell(row, 0)
    alt: Cell = rows.cell(row, 1)
    separator: Byte = _first_separator(alt)
    # At the top: the first allele's new ref, room for another's, and the new alleles.
    new_ref: Cell = ref
    new_ref.at = rows.top()
    new_position: Int = 0
    alleles: Writer = rows.top() + 2 * ref.length + 2
    out: Writer = alleles
    at: Int = 0
    while at <= alt.length:
        allele: Cell = _allele(alt, at, separator)
        is_first: cython.bint = at == 0
        at += allele.length + 1
        prefix: Int = _common_prefix(ref, allele, min(ref.length, allele.length))
        suffix: Int = _common_suffix(ref, allele, min(ref.length, allele.length) - prefix)
        old: Cell = ref
        old.at += prefix
        old.length -= prefix + suffix
        allele.at += prefix
        allele.length -= prefix + suffix
        position: Int = rows.starts[row] + prefix
        moved: Int = 0
        if (old.length == 0) != (allele.length == 0):
            edge: Int = position - 1 if direction < 0 else position + old.length
            moved = _slack(old if old.length else allele, bases, edge, direction)
            position += moved
        spelt: Writer = rows.top() + (0 if is_first else ref.length + 1)
        has_anchor: cython.bint = anchored and is_first and min(old.length, allele.length) == 0
        if has_anchor:
            position -= 1
            offset: Int = position - rows.starts[row]
            out[0] = upper_case(ref.at[offset] if bases.size == 0 and 0 <= offset < ref.length else bases.at(position))
            spelt[0] = out[0]
        _put_rotated(spelt + has_anchor, old, moved)
        old.at = spelt
        old.length += has_anchor
        if is_first:
            new_position = position
            new_ref.length = old.length
        elif position != new_position or compare_cells(old, new_ref):
            return
        out = _put_rotated(out + has_anchor, allele, moved)
        out[0] = separator
        out += 1
    rows.starts[row] = new_position
    rows.settle(row, 0, rows.top(), rows.top() + new_ref.length)
    rows.settle(row, 1, alleles, out - 1)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _slack(indel: Cell, bases: Bases, edge: Int, direction: Int) -> Int:
    """How far an indel can move, with its sign, given the position of the base that it meets first."""
    count: Int = 0
    while True:
        turn: Int = count % indel.length
        base: Byte = upper_case(indel.at[turn if direction > 0 else indel.length - 1 - turn])
        if base == ord("N") or base != upper_case(bases.at(edge + direction * count)):
            return direction * count
        count += 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _put_rotated(out: Writer, cell: Cell, moved: Int) -> Writer:
    for at in range(cell.length):
        out[at] = upper_case(cell.at[(at + moved % cell.length + cell.length) % cell.length]) if moved else cell.at[at]
    return out + cell.length


@cython.final
@cython.cclass
class Cluster:
    """Neighbouring variants of one chromosome, and the stretch of reference that covers them."""

    start = cython.declare(Int, visibility="readonly")
    length: Int
    stretch: BytesOut
    span: Int
    trims: cython.bint

    def __init__(self, span: Int, trims: cython.bint) -> None:
        self.span, self.trims = span, trims
        self.start, self.length = 0, -1  # there is no stretch yet
        self.stretch = new_buffer(1024)

    def take_in(self, rows: Spellings, bases: Bases, held_count: Int, is_end: cython.bint) -> IntArray:
        """The first rows are those that the last call left unfinished. Gives the ones that this call leaves so."""
        result = np.arange(rows.size)
        held: IntsOut = result
        count: Int = held_count
        with cython.nogil:
            for row in range(held_count, rows.size):
                position: Int = rows.starts[row]
                if self.length < 0 or position > self.start + self.length + self.span:
                    self._rewrite(rows, held, count)
                    self.start = position
                    self.length = count = 0
                self._extend(position, rows.cell(row, 0), bases)
                held[count] = row
                count += 1
                if self.length > 2 * self.span:
                    self._rewrite(rows, held, count)
                    count = self._move_up(rows, held, count, position)
            if is_end:
                self._rewrite(rows, held, count)
                count = 0
        return result[:count]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _extend(self, position: Int, ref: Cell, bases: Bases) -> Int:
        offset: Int = position - self.start
        if offset + ref.length + 320 > self.stretch.shape[0]:
            with cython.gil:
                self.stretch = _grown(self.stretch, offset + ref.length)
        stretch: Writer = cython.address(self.stretch[0])
        bases.copy(self.start + self.length, offset - self.length, stretch + self.length)
        for at in range(self.length, offset):
            stretch[at] = upper_case(stretch[at])
        for at in range(max(self.length, offset), offset + ref.length):
            stretch[at] = ref.at[at - offset]
        self.length = max(self.length, offset + ref.length)
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _move_up(self, rows: Spellings, held: IntsOut, count: Int, newest: Int) -> Int:
        kept: Int = 0
        for at in range(count):
            if rows.starts[held[at]] >= self.start + self.span:
                newest = min(newest, rows.starts[held[at]])
                held[kept] = held[at]
                kept += 1
        self.length -= newest - self.start
        memmove(cython.address(self.stretch[0]), cython.address(self.stretch[newest - self.start]), self.length)
        self.start = newest
        return kept

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _rewrite(self, rows: Spellings, held: IntsOut, count: Int) -> Int:
        for at in range(count):
            row: Int = held[at]
            if not (self.trims and rows.is_simple(row)):
                rows.marks[row] = True
                separator: Byte = _first_separator(rows.cell(row, 1))
                self._spell_out(rows, row)
                if self.trims and self.length > 1 and rows.cell(row, 1).length > 1:
                    self._trim(rows, row, separator)
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _spell_out(self, rows: Spellings, row: Int) -> Int:
        """Make the row's ref the whole stretch, and each allele its haplotype."""
        alt: Cell = rows.cell(row, 1)
        copies: Int = 2
        for at in range(alt.length):
            copies += _is_separator(alt.at[at])
        rows.reserve(copies * self.length + alt.length)
        alt = rows.cell(row, 1)
        stretch: Writer = cython.address(self.stretch[0])
        before: Int = rows.starts[row] - self.start
        after: Int = self.length - before - rows.cell(row, 0).length
        memcpy(rows.top(), stretch, self.length)
        rows.settle(row, 0, rows.top(), rows.top() + self.length)
        out: Writer = rows.top()
        for at in range(alt.length + 1):
            if at == 0 or _is_separator(alt.at[at - 1]):
                memcpy(out, stretch, before)
                out += before
            if at == alt.length or _is_separator(alt.at[at]):
                memcpy(out, stretch + self.length - after, after)
                out += after
            out[0] = alt.at[at]
            out += 1
        rows.settle(row, 1, rows.top(), out - 1)
        rows.starts[row] = self.start
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _trim(self, rows: Spellings, row: Int, separator: Byte) -> cython.void:
        """Drop what a row that was just spelt out has in common at both ends, if its alleles agree on that."""
        ref: Cell = rows.cell(row, 0)
        alt: Cell = rows.cell(row, 1)
        front: Int = 0
        back: Int = 0
        at: Int = 0
        while at <= alt.length:
            allele: Cell = _allele(alt, at, separator)
            most: Int = min(ref.length, allele.length) - 1
            prefix: Int = _common_prefix(ref, allele, most)
            prefix -= prefix > 0 and ref.length != allele.length and ref.at[prefix] != allele.at[prefix]
            suffix: Int = _common_suffix(ref, allele, most - prefix)
            if at and (prefix != front or suffix != back):
                return
            front = prefix
            back = suffix
            at += allele.length + 1
        rows.used -= ref.length + alt.length  # they lie at the top, and shrink where they are
        rows.starts[row] += front
        memmove(rows.top(), ref.at + front, ref.length - front - back)
        rows.settle(row, 0, rows.top(), rows.top() + ref.length - front - back)
        out: Writer = rows.top()
        at = 0
        while at <= alt.length:
            allele = _allele(alt, at, separator)
            at += allele.length + 1
            memmove(out, allele.at + front, allele.length - front - back)
            out += allele.length - front - back + 1
            (out - 1)[0] = separator
        rows.settle(row, 1, rows.top(), out - 1)
