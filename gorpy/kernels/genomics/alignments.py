"""Follow reads along the reference."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import cython
import numpy as np
from cython.cimports.gorpy.kernels.text.cells import (
    ZERO,
    Byte,
    Cell,
    Doubles,
    DoublesOut,
    EdgesOut,
    Int,
    Ints,
    IntsOut,
    Reader,
    Text,
    cell_at,
    prefetch,
    upper_case,
)
from cython.cimports.libc.math import sqrt

if TYPE_CHECKING:
    from gorpy.kernels import DoubleArray, IntArray

MAX_LENGTH = 1 << 28  # of an operation, as in BAM
# The counts that a pileup keeps for each place.
COUNTS = ("A", "C", "G", "T", "other", "deleted", "inserted")
KINDS = cython.declare(cython.uchar[256], [(b"ACGT" + bytes([code])).index(code) for code in bytes(range(256)).upper()])


def read_cigars(cigars: Text, positions: Ints) -> tuple[IntArray, IntArray, int]:
    """Five rows with a column for each operation: its read, letter, length, reference position and read offset. The
    letters = and X become M. Then the bases that each read needs, and the first read with a bad CIGAR, or -1.
    """
    room: Int = cigars.byte_count() // 2
    table, needs = np.empty((5, room), np.int64), np.empty(cigars.size, np.int64)
    out: IntsOut = table.ravel()
    needed: IntsOut = needs
    most: Int = MAX_LENGTH
    count: Int = 0
    bad: Int = -1
    with cython.nogil:
        for row in range(cigars.size):
            cigar: Cell = cell_at(cigars.cells, row)
            position: Int = positions[row]
            offset: Int = 0
            length: Int = -1
            for at in range(cigar.length):
                letter: Byte = cigar.at[at]
                if ZERO <= letter <= ZERO + 9:
                    length = min(max(length, 0) * 10 + letter - ZERO, most)
                    continue
                letter = ord("M") if letter == ord("=") or letter == ord("X") else letter
                uses_read: cython.bint = letter == ord("M") or letter == ord("I") or letter == ord("S")
                uses_reference: cython.bint = letter == ord("M") or letter == ord("D") or letter == ord("N")
                if not 0 <= length < most or not (
                    uses_read or uses_reference or letter == ord("H") or letter == ord("P")
                ):
                    length = 0
                    break
                out[count] = row
                out[room + count] = letter
                out[2 * room + count] = length
                out[3 * room + count] = position
                out[4 * room + count] = offset
                count += 1
                offset += length * uses_read
                position += length * uses_reference
                length = -1
            needed[row] = offset
            if length >= 0 and bad < 0:
                bad = row
    return table[:, :count], needs, bad


def clipped(operations: Sequence[IntArray], firsts: IntArray, stops: IntArray) -> IntArray:
    """The five rows of `read_cigars`, with each operation cut to lie from its read's first position up to its stop.

    Only aligned, deleted and inserted ones are kept, and an insertion gets the length 1.
    """
    reads: Ints = operations[0]
    letters: Ints = operations[1]
    lengths: Ints = operations[2]
    positions: Ints = operations[3]
    offsets: Ints = operations[4]
    lows: Ints = firsts
    highs: Ints = stops
    room: Int = len(reads)
    table = np.empty((5, room), np.int64)
    out: IntsOut = table.ravel()
    count: Int = 0
    with cython.nogil:
        for row in range(room):
            start: Int = max(positions[row], lows[reads[row]])
            length: Int = min(lengths[row], 1) if letters[row] == ord("I") else lengths[row]
            stop: Int = min(positions[row] + length, highs[reads[row]])
            if start < stop and (letters[row] == ord("M") or letters[row] == ord("D") or letters[row] == ord("I")):
                out[count] = reads[row]
                out[room + count] = letters[row]
                out[2 * room + count] = stop - start
                out[3 * room + count] = start
                out[4 * room + count] = offsets[row] + start - positions[row]
                count += 1
    return table[:, :count]


def differing_bytes(left: Text, right: Text) -> tuple[IntArray, IntArray]:
    """The row and place of each byte in which two cells of one length differ, ignoring case. On the right, =
    stands for the left cell's base, as in SAM."""
    result = np.empty((2, left.byte_count()), np.int64)
    rows: IntsOut = result[0]
    places: IntsOut = result[1]
    count: Int = 0
    with cython.nogil:
        for row in range(left.size):
            a: Cell = cell_at(left.cells, row)
            b: Cell = cell_at(right.cells, row)
            for at in range(min(a.length, b.length)):
                if upper_case(a.at[at]) != upper_case(b.at[at]) and b.at[at] != ord("="):
                    rows[count] = row
                    places[count] = at
                    count += 1
    return result[0, :count], result[1, :count]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _within(cell: Cell, offset: Int, length: Int) -> Cell:
    offset = min(offset, cell.length)
    cell.at += offset
    cell.length = min(length, cell.length - offset)
    return cell


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _filtered(qualities: Cell, zero: Byte) -> Cell:
    """The qualities by which a read's bases can be dropped. A QUAL of * says that it has none."""
    if qualities.length == 1 and qualities.at[0] - zero == ord("*") - 33:
        qualities.length = 0
    return qualities


def counted_stretches(operations: Sequence[IntArray], qualities: Text, zero: Byte, least: Int) -> IntArray:
    """Cut the aligned bases below the least quality out of operations. Gives three rows, with a column for each
    stretch that is left: the number of its operation, its start and its stop."""
    reads: Ints = operations[0]
    letters: Ints = operations[1]
    lengths: Ints = operations[2]
    positions: Ints = operations[3]
    offsets: Ints = operations[4]
    room: Int = len(reads) + qualities.byte_count()
    table = np.empty((room, 3), np.int64)
    out: IntsOut = table.ravel()
    count: Int = 0
    with cython.nogil:
        for row in range(reads.shape[0]):
            given: Cell = _within(_filtered(cell_at(qualities.cells, reads[row]), zero), offsets[row], lengths[row])
            start: Int = 0
            for at in range(given.length if letters[row] == ord("M") else 0):
                if given.at[at] - zero < least:
                    if start < at:
                        out[3 * count], out[3 * count + 1] = row, positions[row] + start
                        out[3 * count + 2] = positions[row] + at
                        count += 1
                    start = at + 1
            if start < lengths[row]:
                out[3 * count], out[3 * count + 1] = row, positions[row] + start
                out[3 * count + 2] = positions[row] + lengths[row]
                count += 1
    return table[:count].T.copy()


def add_depths(
    changes: IntsOut, operations: Sequence[IntArray], places: Ints, qualities: Text, zero: Byte, least_quality: Byte
) -> None:
    """Mark where the depth rises and falls, for the operations as `Tally` takes them. Insertions mark nothing."""
    reads: Ints = operations[0]
    letters: Ints = operations[1]
    lengths: Ints = operations[2]
    offsets: Ints = operations[4]
    least: Byte = zero + least_quality
    with cython.nogil:
        for row in range(letters.shape[0]):
            ahead: Cell = cell_at(qualities.cells, reads[min(row + 24, letters.shape[0] - 1)])
            prefetch(ahead.at)
            prefetch(ahead.at + 64)
            prefetch(ahead.at + ahead.length)
            changes[places[row]] += letters[row] != ord("I")
            changes[places[row] + lengths[row]] -= letters[row] != ord("I")
            given: Cell = _within(_filtered(cell_at(qualities.cells, reads[row]), zero), offsets[row], lengths[row])
            lowest: Byte = 255
            for at in range(given.length):
                lowest = min(lowest, given.at[at])
            for at in range(given.length if lowest < least and letters[row] == ord("M") else 0):
                changes[places[row] + at] -= given.at[at] < least
                changes[places[row] + at + 1] += given.at[at] < least


def commonest_bases(counts: Ints) -> tuple[IntArray, IntArray, IntArray, DoubleArray]:
    """For each place of a `Tally`: the commonest base and the next, or -1; the depth; and the chi of the others."""
    size: Int = len(counts) // len(COUNTS)
    table, result = np.empty((3, size), np.int64), np.zeros(size)
    out: IntsOut = table.ravel()
    chi: DoublesOut = result
    with cython.nogil:
        for place in range(size):
            major: Int = 0
            total: Int = 0
            for base in range(4):
                total += counts[base * size + place]
                major = base if counts[base * size + place] > counts[major * size + place] else major
            second: Int = major
            others: Int = total - counts[major * size + place]
            for base in range(4 if others else 0):
                if base != major:
                    count: Int = counts[base * size + place]
                    second = base if second == major or count > counts[second * size + place] else second
                    chi[place] += (count - others / 3.0) * (count - others / 3.0) / (others / 3.0)
            chi[place] = sqrt(chi[place])
            out[place] = major if total else -1
            out[size + place] = second if total else -1
            out[2 * size + place] = total + counts[5 * size + place]
    return table[0], table[1], table[2], result


@cython.final
@cython.cclass
class Tally:
    """Counts the events over some places.

    `weights` has ten for each place, those of the genotypes A C G T M R W S Y K; or none, if they are not wanted.
    `errors` has the chance of an error for each character of quality. `refs` has each place's reference base, for
    which a read may have =.
    """

    size: Int
    least: Int  # quality character that counts
    counts: EdgesOut
    weights: DoublesOut
    errors: Doubles
    refs: Text

    def __init__(self, counts: EdgesOut, least: Int, weights: DoublesOut, errors: Doubles, refs: Text) -> None:
        self.size, self.counts, self.least = len(counts) // len(COUNTS), counts, least
        self.weights, self.errors, self.refs = weights, errors, refs

    def add(self, operations: Sequence[IntArray], places: Ints, bases: Text, qualities: Text) -> None:
        """Each operation from its place on. A read has all its bases, but may have too few qualities."""
        reads: Ints = operations[0]
        letters: Ints = operations[1]
        lengths: Ints = operations[2]
        offsets: Ints = operations[4]
        with cython.nogil:
            for row in range(letters.shape[0]):
                length: Int = lengths[row]
                given: Cell = _within(cell_at(qualities.cells, reads[row]), offsets[row], length)
                place: Int = places[row]
                if letters[row] != ord("M"):
                    for at in range(length):
                        self._count(place + at, 5 if letters[row] == ord("D") else 6, 0)
                else:
                    sequence: Reader = cell_at(bases.cells, reads[row]).at + offsets[row]
                    least: Int = self.least if _filtered(cell_at(qualities.cells, reads[row]), 33).length else 0
                    for at in range(length):
                        quality: Int = given.at[at] if at < given.length else self.least
                        if quality >= least:
                            base: Byte = sequence[at]
                            if base == ord("="):
                                base = cell_at(self.refs.cells, place + at).at[0]
                            self._count(place + at, KINDS[base], quality)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _count(self, place: Int, kind: Int, quality: Int) -> cython.void:
        self.counts[kind * self.size + place] += 1
        if self.weights.shape[0]:
            self._weigh(place, kind, quality)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _weigh(self, place: Int, kind: Int, quality: Int) -> cython.void:
        weights: cython.p_double = cython.address(self.weights[10 * place])
        if kind < 5:
            fits = cython.declare(cython.double[4])
            for base in range(4):
                fits[base] = 1 - self.errors[quality] if base == kind else self.errors[quality] / 3
                weights[base] *= fits[base]
            genotype: Int = 4
            for base in range(3):
                for other in range(base + 1, 4):
                    weights[genotype] *= (fits[base] + fits[other]) / 2
                    genotype += 1
        events: Int = 0
        for each in range(7):
            events += self.counts[each * self.size + place]
        if events % 20 == 0:
            _normalise(weights)

    def finish(self) -> None:
        with cython.nogil:
            for place in range(self.weights.shape[0] // 10):
                _normalise(cython.address(self.weights[10 * place]))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _normalise(weights: cython.p_double) -> cython.void:
    total: float = 0
    for at in range(10):
        total += weights[at]
    for at in range(10):
        weights[at] /= total
