"""Compare variants by the sequences that they spell. A variant is a position, a ref and a list of alleles."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cython
import numpy as np
from cython.cimports.gorpy.kernels.bases import Bases
from cython.cimports.gorpy.kernels.cells import (
    COMMA,
    Byte,
    Cell,
    Int,
    Ints,
    IntsOut,
    Text,
    Variant,
    cell_at,
    upper_case,
)

if TYPE_CHECKING:
    from gorpy.kernels import IntArray

FARTHEST = 10_000  # variants that lie further apart share nothing
NEEDS_REFERENCE = -1


@cython.final
@cython.cclass
class Variants:
    positions: Ints
    refs: Text
    alts: Text

    def __init__(self, positions: Ints, refs: Text, alts: Text) -> None:
        self.positions, self.refs, self.alts = positions, refs, alts

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def at(self, row: Int) -> Variant:
        variant = cython.declare(Variant)
        variant.position = self.positions[row]
        variant.ref = cell_at(self.refs.cells, row)
        variant.alt = cell_at(self.alts.cells, row)
        return variant


def genotype_shares(first: Variants, second: Variants, bases: Bases) -> IntArray:
    """GTSHARE of each row's two genotypes. Letter case matters."""
    result = np.zeros(len(first.positions), np.int64)
    out: IntsOut = result
    farthest: Int = FARTHEST
    with cython.nogil:
        for row in range(out.shape[0]):
            a: Variant = first.at(row)
            b: Variant = second.at(row)
            if _same(a.ref, a.alt, False):
                out[row] = a.position == b.position and _lists_ref(b)
            elif -farthest <= a.position - b.position <= farthest:
                out[row] = _share(a, b, bases, False)
    return result


def join_shares(
    left: Variants,
    lefts: Ints,
    right: Variants,
    rights: Ints,
    bases: Bases,
    span: Int,
    whole: cython.bint,
    own: Int,
) -> IntArray:
    """For each pair of rows, the number of alleles that VARJOIN finds them to share, ignoring letter case.

    Identical rows share at least `own`. With `whole`, others must change each base's count alike. With a negative
    span, only identical rows share. With UNKNOWN_BASES, a pair that only they could decide is NEEDS_REFERENCE.
    """
    result = np.zeros(len(lefts), np.int64)
    out: IntsOut = result
    farthest: Int = FARTHEST
    with cython.nogil:
        for pair in range(out.shape[0]):
            a: Variant = left.at(lefts[pair])
            b: Variant = right.at(rights[pair])
            is_level: cython.bint = a.position == b.position
            identical: cython.bint = is_level and _same(a.alt, b.alt, True) and _same(a.ref, b.ref, True)
            out[pair] = own if identical else 0
            if span < 0 or (identical and whole) or (not is_level and _are_single(a, b)):
                continue
            if not identical and not (
                a.position - span < b.position + b.ref.length
                and b.position < a.position + a.ref.length + span
                and -farthest <= a.position - b.position <= farthest
                and (not whole or _change_counts_alike(a, b))
            ):
                continue
            if _same(a.ref, a.alt, True):
                out[pair] = max(out[pair], 1 if is_level and _same(b.ref, b.alt, True) else 0)
            elif bases.size < 0 and _have_gap(a, b):
                out[pair] = -1 if _changes_length(a) and _changes_length(b) else 0
            else:
                out[pair] = max(out[pair], _share(a, b, bases, True))
    return result


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _share(a: Variant, b: Variant, bases: Bases, fold: cython.bint) -> Int:
    if _are_single(a, b):
        return a.position == b.position and _same(a.alt, b.alt, fold)
    matched: Int = 0
    pairs: Int = 0
    one: Variant = a
    other: Variant = b
    at: Int = 0
    while at <= a.alt.length:
        one.alt = _allele(a.alt, at)
        at += one.alt.length + 1
        found: cython.bint = False
        other_at: Int = 0
        while other_at <= b.alt.length:
            other.alt = _allele(b.alt, other_at)
            other_at += other.alt.length + 1
            found = found or _spell_alike(one, other, bases, fold)
            pairs += 1
        matched += found
    return 2 if matched >= 2 and pairs > 2 else matched > 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _spell_alike(a: Variant, b: Variant, bases: Bases, fold: cython.bint) -> cython.bint:
    """Whether two single alleles give the same sequence over the stretch that covers both refs."""
    growth: Int = a.alt.length - a.ref.length
    if growth != b.alt.length - b.ref.length:
        return False
    for at in range(min(a.position, b.position), max(a.position + a.ref.length, b.position + b.ref.length) + growth):
        if not _same_byte(_spelt(a, at, a, b, bases), _spelt(b, at, a, b, bases), fold):
            return False
    return True


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _spelt(changed: Variant, at: Int, a: Variant, b: Variant, bases: Bases) -> Byte:
    """A base of the stretch, once the allele is in place of its ref."""
    if at >= changed.position + changed.alt.length:
        at += changed.ref.length - changed.alt.length
    elif at >= changed.position:
        return changed.alt.at[at - changed.position]
    if 0 <= at - a.position < a.ref.length:
        return a.ref.at[at - a.position]
    if 0 <= at - b.position < b.ref.length:
        return b.ref.at[at - b.position]
    return upper_case(bases.at(at))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _allele(alt: Cell, start: Int) -> Cell:
    stop: Int = start
    while stop < alt.length and alt.at[stop] != COMMA and alt.at[stop] != ord("/") and alt.at[stop] != ord("|"):
        stop += 1
    alt.at += start
    alt.length = stop - start
    return alt


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _lists_ref(variant: Variant) -> cython.bint:
    at: Int = 0
    while at <= variant.alt.length:
        allele: Cell = _allele(variant.alt, at)
        if _same(allele, variant.ref, False):
            return True
        at += allele.length + 1
    return False


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _changes_length(variant: Variant) -> cython.bint:
    at: Int = 0
    while at <= variant.alt.length:
        if _allele(variant.alt, at).length != variant.ref.length:
            return True
        at += variant.ref.length + 1
    return False


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _change_counts_alike(a: Variant, b: Variant) -> cython.bint:
    """Whether, for each of A, C, G and T, both alt cells have as many more than their refs."""
    for at in range(4):
        base: Byte = 0x54474341 >> 8 * at & 255
        if _count(a.alt, base) - _count(a.ref, base) != _count(b.alt, base) - _count(b.ref, base):
            return False
    return True


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _count(cell: Cell, base: Byte) -> Int:
    count: Int = 0
    for at in range(cell.length):
        count += upper_case(cell.at[at]) == base
    return count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _have_gap(a: Variant, b: Variant) -> cython.bint:
    return a.position + a.ref.length < b.position or b.position + b.ref.length < a.position


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _are_single(a: Variant, b: Variant) -> cython.bint:
    return (a.ref.length == 1) & (a.alt.length == 1) & (b.ref.length == 1) & (b.alt.length == 1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _same(a: Cell, b: Cell, fold: cython.bint) -> cython.bint:
    at: Int = 0
    while at < min(a.length, b.length) and _same_byte(a.at[at], b.at[at], fold):
        at += 1
    return at == a.length == b.length


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _same_byte(a: Byte, b: Byte, fold: cython.bint) -> cython.bint:
    return upper_case(a) == upper_case(b) if fold else a == b
