"""Follow reads along the reference."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cython
import numpy as np
from cython.cimports.gorpy.kernels.cells import (
    ZERO,
    Byte,
    Bytes,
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
    upper_case,
)

if TYPE_CHECKING:
    from gorpy.kernels import IntArray

MOST_LENGTH = 1 << 28  # of an operation, as in BAM
# The counts that a pileup keeps for each place.
COUNTS = ("A", "C", "G", "T", "other", "deleted", "inserted")
KINDS = cython.declare(cython.uchar[256], [(b"ACGT" + bytes([code])).index(code) for code in range(256)])


def read_cigars(cigars: Text, positions: Ints) -> tuple[IntArray, IntArray, int]:
    """Five rows with a column for each operation: its read, letter, length, reference position and read offset. The
    letters = and X become M. Then the bases that each read needs, and the first read with a bad CIGAR, or -1.
    """
    room: Int = cigars.byte_count() // 2
    table, needs = np.empty((5, room), np.int64), np.empty(cigars.size, np.int64)
    out: IntsOut = table.ravel()
    needed: IntsOut = needs
    most: Int = MOST_LENGTH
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


def differing_bytes(left: Text, right: Text) -> tuple[IntArray, IntArray]:
    """The row and place of each byte in which two cells of one length differ, ignoring case."""
    result = np.empty((2, left.byte_count()), np.int64)
    rows: IntsOut = result[0]
    places: IntsOut = result[1]
    count: Int = 0
    with cython.nogil:
        for row in range(left.size):
            a: Cell = cell_at(left.cells, row)
            b: Cell = cell_at(right.cells, row)
            for at in range(min(a.length, b.length)):
                if upper_case(a.at[at]) != upper_case(b.at[at]):
                    rows[count] = row
                    places[count] = at
                    count += 1
    return result[0, :count], result[1, :count]


@cython.final
@cython.cclass
class Tally:
    """Counts the events over some places. Without `by_base`, every base counts as other.

    `weights` has ten for each place, those of the genotypes A C G T M R W S Y K; or none, if they are not wanted.
    `errors` has the chance of an error for each character of quality.
    """

    size: Int
    least: Int  # quality character that counts
    by_base: cython.bint
    counts: EdgesOut
    weights: DoublesOut
    errors: Doubles

    def __init__(
        self, counts: EdgesOut, least: Int, by_base: cython.bint, weights: DoublesOut, errors: Doubles
    ) -> None:
        self.size, self.counts, self.least, self.by_base = len(counts) // len(COUNTS), counts, least, by_base
        self.weights, self.errors = weights, errors

    def add(self, letters: Ints, lengths: Ints, places: Ints, bases: Bytes, firsts: Ints, qualities: Text) -> None:
        """Operations, each from its place on. Its bases start at an offset, and its qualities may be too few."""
        with cython.nogil:
            for row in range(letters.shape[0]):
                given: Cell = cell_at(qualities.cells, row)
                length: Int = lengths[row]
                place: Int = places[row]
                if letters[row] != ord("M"):
                    for at in range(length):
                        self._count(place + at, 5 if letters[row] == ord("D") else 6, 0)
                elif not self.by_base:
                    self._count_depth(cython.address(self.counts[4 * self.size + place]), given, length)
                else:
                    sequence: Reader = cython.address(bases[firsts[row]])
                    for at in range(length):
                        quality: Int = given.at[at] if at < given.length else self.least
                        if quality >= self.least:
                            self._count(place + at, KINDS[sequence[at]], quality)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _count_depth(self, counts: cython.pointer[cython.int], given: Cell, length: Int) -> cython.void:
        least: Byte = self.least
        known: Int = min(length, given.length)
        for at in range(known):
            counts[at] += given.at[at] >= least
        for at in range(known, length):
            counts[at] += 1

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
