"""Normalise variants: each by itself (VARNORM), or against its neighbours' stretch of reference (VARMERGE)."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import cython
import numpy as np
from cython.cimports.gorpy.kernels.genomics.alleles import allele_at, is_separator, without_dash
from cython.cimports.gorpy.kernels.genomics.bases import Bases
from cython.cimports.gorpy.kernels.text.cells import (
    MINUS,
    Byte,
    Bytes,
    BytesOut,
    Cell,
    EdgesOut,
    Int,
    Ints,
    IntsOut,
    Reader,
    Text,
    Word,
    Writer,
    cell_at,
    load,
    put,
    upper_case,
)
from cython.cimports.libc.string import memcpy, memmove

from gorpy.kernels.text.cells import PADDING, new_buffer

if TYPE_CHECKING:
    from gorpy.kernels import BoolArray, IntArray

CASE_BITS = cython.declare(Word, 0x2020202020202020)  # in which capitals differ from small letters


@cython.final
@cython.cclass
class EditableVariants:
    """A table of variants whose positions and alleles can be rewritten.

    New text is added at the end of one buffer. An allele written `-` is held as an empty one. A row that had such gets
    a dash for each allele that ends up empty.
    """

    size: Int
    used: Int
    starts: IntsOut
    data: BytesOut
    edges: EdgesOut  # four for each row: those of its ref, and of its alt
    marks: BytesOut  # which rows have been worked on
    dashed: BytesOut  # which rows had a dash

    def __init__(self, positions: Ints, refs: Text, alts: Text) -> None:
        self.size, self.used, self.starts = refs.size, 0, np.array(positions)
        self.data = new_buffer(2 * (refs.byte_count() + alts.byte_count()))
        self.edges, self.marks = np.zeros(4 * refs.size + 4, np.int32), np.zeros(refs.size, np.uint8)
        self.dashed = np.zeros(refs.size, np.uint8)
        with cython.nogil:
            for row in range(self.size):
                self._load(row, 0, cell_at(refs.cells, row))
                self._load(row, 1, cell_at(alts.cells, row))

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _load(self, row: Int, column: Int, cell: Cell) -> cython.void:
        out: Writer = self.top()
        if cell.length == 1 and cell.at[0] != MINUS:
            self.settle(row, column, out, put(out, cell))
            return
        at: Int = 0
        while at <= cell.length:
            allele: Cell = allele_at(cell, at)
            at += allele.length + 1
            if without_dash(allele).length < allele.length:
                self.dashed[row] = True
            out = put(out, without_dash(allele))
            out[0] = cell.at[at - 1]
            out += 1
        self.settle(row, column, self.top(), out - 1)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _put_dashes(self, row: Int, column: Int) -> Int:
        self.reserve(2 * self.cell(row, column).length + 2)
        cell: Cell = self.cell(row, column)
        out: Writer = self.top()
        at: Int = 0
        while at <= cell.length:
            allele: Cell = allele_at(cell, at)
            at += allele.length + 1
            out[0] = MINUS
            memcpy(out, allele.at, allele.length)
            out += max(allele.length, 1)
            out[0] = cell.at[at - 1]
            out += 1
        self.settle(row, column, self.top(), out - 1)
        return 0

    def columns(self) -> tuple[IntArray, Text, Text, BoolArray]:
        """Return the positions, the refs, the alts, and which rows have been worked on."""
        with cython.nogil:
            for row in range(self.size):
                if self.dashed[row]:
                    self._put_dashes(row, 0)
                    self._put_dashes(row, 1)
        data, edges = np.asarray(self.data), np.asarray(self.edges)
        refs, alts = Text(data, edges, self.size, 4), Text(data, edges, self.size, 4, 2)
        return np.asarray(self.starts), refs, alts, np.asarray(self.marks).view(np.bool_)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def cell(self, row: Int, column: Int) -> Cell:
        """Return a row's ref (column 0) or alt (column 1), which stays valid until the next `reserve`."""
        cell = cython.declare(Cell)
        cell.at = cython.address(self.data[self.edges[4 * row + 2 * column]])
        cell.length = self.edges[4 * row + 2 * column + 1] - self.edges[4 * row + 2 * column] - 1
        return cell

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def is_simple(self, row: Int) -> cython.bint:
        """Say whether a row needs no trimming: its ref and alt are one byte each, or equal but for case."""
        ref: Cell = self.cell(row, 0)
        alt: Cell = self.cell(row, 1)
        return ref.length == alt.length and (ref.length == 1 or _common_prefix(ref, alt, ref.length) == ref.length)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def top(self) -> Writer:
        """Return the end of the used part of the buffer, where new text is written."""
        return cython.address(self.data[self.used])

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def settle(self, row: Int, column: Int, start: Writer, end: Writer) -> cython.void:
        """Make the new text from `start` up to `end` a row's ref or alt, and move the top past it."""
        self.used += end - self.top()
        self.edges[4 * row + 2 * column] = self.used - (end - start)
        self.edges[4 * row + 2 * column + 1] = self.used + 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def reserve(self, count: Int) -> Int:
        """Make room for `count` more bytes at the top. Cells that were fetched before are no longer valid."""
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
def _same_eight(a: Reader, b: Reader) -> cython.bint:
    return (load(a) ^ load(b)) & ~CASE_BITS == 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _common_prefix(a: Cell, b: Cell, max_length: Int) -> Int:
    """Return the length of two sequences' common prefix, up to `max_length`, ignoring letter case."""
    count: Int = 0
    while count + 8 <= max_length and _same_eight(a.at + count, b.at + count):
        count += 8
    while count < max_length and upper_case(a.at[count]) == upper_case(b.at[count]):
        count += 1
    return count


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _common_suffix(a: Cell, b: Cell, max_length: Int) -> Int:
    count: Int = 0
    while count + 8 <= max_length and _same_eight(a.at + a.length - 8 - count, b.at + b.length - 8 - count):
        count += 8
    while count < max_length and upper_case(a.at[a.length - 1 - count]) == upper_case(b.at[b.length - 1 - count]):
        count += 1
    return count


def normalise(
    rows: EditableVariants,
    start: Int,
    stop: Int,
    is_chosen: Bytes,
    bases: Bases,
    leftward: cython.bint,
    anchored: cython.bint,
) -> None:
    """Trim the chosen variants between two rows, and move their insertions and deletions as far as the bases allow.

    Their alleles must all be sequences, and their refs must fit the bases.
    """
    with cython.nogil:
        for row in range(start, stop):
            if is_chosen[row] and not rows.is_simple(row):
                rows.marks[row] = True
                rows.reserve(rows.cell(row, 0).length + 2 * rows.cell(row, 1).length + 256)
                _normalise(rows, row, bases, -1 if leftward else 1, anchored)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _normalise(rows: EditableVariants, row: Int, bases: Bases, direction: Int, anchored: cython.bint) -> cython.void:
    """Normalise one row. All its alleles lose the same ends and move together, so that they keep one ref."""
    ref: Cell = rows.cell(row, 0)
    alt: Cell = rows.cell(row, 1)
    shortest: Int = ref.length
    longest: Int = ref.length
    prefix: Int = ref.length
    suffix: Int = ref.length
    at: Int = 0
    while at <= alt.length:
        allele: Cell = allele_at(alt, at)
        at += allele.length + 1
        shortest, longest = min(shortest, allele.length), max(longest, allele.length)
        prefix = _common_prefix(ref, allele, min(prefix, allele.length))
        suffix = _common_suffix(ref, allele, min(suffix, allele.length))
    if prefix == longest:  # every allele is the ref
        return
    suffix = min(suffix, shortest - prefix)
    has_empty: cython.bint = prefix + suffix == shortest
    old: Cell = _trimmed(ref, prefix, suffix)
    position: Int = rows.starts[row] + prefix

    distance: Int = 0
    if has_empty:
        edge: Int = position - 1 if direction < 0 else position + old.length
        distance = _slack(old, bases, edge, direction, bases.size)
        at = 0
        while at <= alt.length:
            allele = allele_at(alt, at)
            at += allele.length + 1
            distance = _slack(_trimmed(allele, prefix, suffix), bases, edge, direction, distance)
    moved: Int = direction * distance
    position += moved

    # VCF has no empty alleles. They get the base before them; or the one after, at the start of a chromosome.
    before: Byte = 0
    after: Byte = 0
    if anchored and has_empty:
        if position > 1:
            position -= 1
            before = _anchor(ref, rows.starts[row], bases, position)
        else:
            after = _anchor(ref, rows.starts[row], bases, position + old.length)
    rows.starts[row] = position
    rows.settle(row, 0, rows.top(), _put_allele(rows.top(), before, old, moved, after))
    out: Writer = rows.top()
    at = 0
    while at <= alt.length:
        allele = allele_at(alt, at)
        at += allele.length + 1
        out = _put_allele(out, before, _trimmed(allele, prefix, suffix), moved, after)
        out[0] = alt.at[at - 1]
        out += 1
    rows.settle(row, 1, rows.top(), out - 1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _trimmed(cell: Cell, prefix: Int, suffix: Int) -> Cell:
    cell.at += prefix
    cell.length -= prefix + suffix
    return cell


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _anchor(ref: Cell, start: Int, bases: Bases, position: Int) -> Byte:
    """Return the base at a position as VCF can hold it: the row's own, or the reference's with N if ambiguous."""
    if 0 <= position - start < ref.length:
        return upper_case(ref.at[position - start])
    base: Byte = upper_case(bases.at(position))
    return base if base == ord("A") or base == ord("C") or base == ord("G") or base == ord("T") else ord("N")


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _slack(indel: Cell, bases: Bases, edge: Int, direction: Int, max_shift: Int) -> Int:
    """Return how far an indel can move, up to `max_shift`, given the position of the base that it meets first."""
    if indel.length == 0:
        return max_shift
    for count in range(max_shift):
        turn: Int = count % indel.length
        base: Byte = upper_case(indel.at[turn if direction > 0 else indel.length - 1 - turn])
        if base == ord("N") or base != upper_case(bases.at(edge + direction * count)):
            return count
    return max_shift


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _put_allele(out: Writer, before: Byte, cell: Cell, moved: Int, after: Byte) -> Writer:
    """Write an allele as it reads after a move, between its anchors. An anchor of 0 is none."""
    if before:
        out[0] = before
        out += 1
    for at in range(cell.length):
        out[at] = upper_case(cell.at[(at + moved % cell.length + cell.length) % cell.length]) if moved else cell.at[at]
    out += cell.length
    if after:
        out[0] = after
        out += 1
    return out


@cython.final
@cython.cclass
class Cluster:
    """A group of neighbouring variants on one chromosome, and the stretch of reference that covers them."""

    start = cython.declare(Int, visibility="readonly")
    length: Int
    stretch: BytesOut
    span: Int
    trims: cython.bint

    def __init__(self, span: Int, trims: cython.bint) -> None:
        self.span, self.trims = span, trims
        self.start, self.length = 0, -1  # there is no stretch yet
        self.stretch = new_buffer(1024)

    def include_variant(self, rows: EditableVariants, bases: Bases, held_count: Int, is_end: cython.bint) -> IntArray:
        """Add rows to the cluster, rewriting them against its stretch, and return those left unfinished.

        The first `held_count` rows are those that the last call left unfinished. With `is_end`, all are finished.
        """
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
    def _move_up(self, rows: EditableVariants, held: IntsOut, count: Int, newest: Int) -> Int:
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
    def _rewrite(self, rows: EditableVariants, held: IntsOut, count: Int) -> Int:
        for at in range(count):
            row: Int = held[at]
            if not (self.trims and rows.is_simple(row)):
                rows.marks[row] = True
                is_list: cython.bint = allele_at(rows.cell(row, 1), 0).length < rows.cell(row, 1).length
                self._spell_out(rows, row)
                if self.trims and self.length > 1 and rows.cell(row, 1).length > 1:
                    self._trim(rows, row, is_list)
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _spell_out(self, rows: EditableVariants, row: Int) -> Int:
        """Make the row's ref the whole stretch, and each allele its haplotype."""
        alt: Cell = rows.cell(row, 1)
        copies: Int = 2
        for at in range(alt.length):
            copies += is_separator(alt.at[at])
        rows.reserve(copies * self.length + alt.length)
        alt = rows.cell(row, 1)
        stretch: Writer = cython.address(self.stretch[0])
        before: Int = rows.starts[row] - self.start
        after: Int = self.length - before - rows.cell(row, 0).length
        memcpy(rows.top(), stretch, self.length)
        rows.settle(row, 0, rows.top(), rows.top() + self.length)
        out: Writer = rows.top()
        for at in range(alt.length + 1):
            if at == 0 or is_separator(alt.at[at - 1]):
                memcpy(out, stretch, before)
                out += before
            if at == alt.length or is_separator(alt.at[at]):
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
    def _trim(self, rows: EditableVariants, row: Int, is_list: cython.bint) -> cython.void:
        """Drop what a row that was just spelt out has in common at both ends, if its alleles agree on that.

        Its alleles are long, so they are searched for separators only if it is known to be a list.
        """
        ref: Cell = rows.cell(row, 0)
        alt: Cell = rows.cell(row, 1)
        front: Int = 0
        back: Int = 0
        at: Int = 0
        while at <= alt.length:
            allele: Cell = allele_at(alt, at) if is_list else alt
            max_trim: Int = min(ref.length, allele.length) - 1
            prefix: Int = _common_prefix(ref, allele, max_trim)
            is_indel: cython.bint = ref.length != allele.length
            if prefix > 0 and is_indel and upper_case(ref.at[prefix]) != upper_case(allele.at[prefix]):
                prefix -= 1  # to keep an anchor
            suffix: Int = _common_suffix(ref, allele, max_trim - prefix)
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
            allele = allele_at(alt, at) if is_list else alt
            at += allele.length + 1
            memmove(out, allele.at + front, allele.length - front - back)
            out += allele.length - front - back + 1
            (out - 1)[0] = alt.at[at - 1]
        rows.settle(row, 1, rows.top(), out - 1)
