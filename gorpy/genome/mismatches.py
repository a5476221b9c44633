"""Signs that two tables would miss each other's rows, though no spelling of chr is to blame."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

from gorpy.errors import DataError, excerpt
from gorpy.genome.names import chromosome_key, find_spelling, prefix_of, stem_of

# PLINK's number for X, and X; and a number beyond PLINK's, which shows that 23 is an autosome.
NUMBERED_X, LETTER_X, BEYOND_PLINK = b"23", b"X", b"27"
ANY_BUILD = "-anybuild"

# The kinds of name, by the first pattern that fits a name without its chr.
# These stand beside the chromosomes of a build whatever those are called, so they say nothing of the naming.
COMPANION = rb"(GL|K[BEINQVZ]|JH|ML|MU|N[TW]_)\d+(\.\d+)?|NC_(007605|012920|001422)(\.\d+)?|HLA-.*|hs37d5|EBV"
USUAL = rb"(0|[1-9]\d{0,3})[A-Za-z]?|[A-Z]|XY|MT"
# These are never mixed with the usual names in one build.
FOREIGN = {
    "accession": rb"(NC_|AC_|CM)\d+(\.\d+)?",
    "decimal": rb"\d+\.\d+",
    "padded": rb"0\d+",
    "position": rb"\d{5,}",
    "identifier": rb"rs\d+|(\d+|X|Y|MT?)[:_-]\d+([:_-].*)?|ENS[A-Z]*\d+(\.\d+)?",
    "quoted": rb"[\"' ].*|.*[\"' ]",
}
SAMPLE_NAMES = 1000


class Side(NamedTuple):
    """One of two tables, as a message calls it, with a test for the chromosomes that it has."""

    label: str
    has: Callable[[bytes], bool]


def check_x_numbering(chromosome: bytes, own: Side, other: Side) -> None:
    """Refuse a chromosome of one side that is 23 there and X on the other side, or the other way round."""
    counterpart = {NUMBERED_X: LETTER_X, LETTER_X: NUMBERED_X}.get(chromosome_key(chromosome))
    if counterpart is None or find_spelling(chromosome, other.has) or find_spelling(counterpart, own.has):
        return
    found, numbered = find_spelling(counterpart, other.has), other if counterpart == NUMBERED_X else own
    if found and not find_spelling(BEYOND_PLINK, numbered.has):
        raise DataError(
            f"{_capitalized(own.label)} has {excerpt(chromosome)} where {other.label} has {excerpt(found)}. "
            "PLINK writes X as 23, but in other species that is another chromosome.",
            "If they are the same, rename it, as in "
            "gor <(nor -h FILE | replace #1 if(str(#1)='23','X',str(#1))) | sort genome.",
        )


def check_kinds(sides: Mapping[str, Collection[bytes]], may_be_scaffolds: bool = False) -> None:
    """Refuse two sides that share no chromosome, if their names are of different kinds. They are given by their labels.

    With `may_be_scaffolds` a side may hold only some of a build, so that a name of no known kind is let through.
    """
    (label, ours), (other_label, theirs) = ((key, _by_kind(names, may_be_scaffolds)) for key, names in sides.items())
    if ours and theirs and ours.keys().isdisjoint(theirs):
        name, other = (excerpt(kinds.get("usual") or min(kinds.values())) for kinds in (ours, theirs))
        raise DataError(
            f"No chromosome is shared, and the names are of different kinds: {label} has {name}, "
            f"and {other_label} has {other}.",
            "Column 1 is taken for the chromosome. If another column holds it, SELECT that first, as in "
            "gor <(nor -h FILE | select CHR,BP,SNP) | sort genome. If it is named otherwise, REPLACE it there.",
        )


def check_lengths(chromosome: bytes, length: int | None, other: bytes, other_length: int | None) -> None:
    """Refuse a chromosome for which the two sides of a join declare different lengths."""
    if length and other_length and length != other_length:
        raise DataError(
            f"The two sides are of different builds: {excerpt(chromosome)} has {length} bases on the left, "
            f"and {excerpt(other)} has {other_length} on the right.",
            f"Give this step {ANY_BUILD} to match their positions all the same, or LIFTOVER one side.",
        )


def _by_kind(names: Iterable[bytes], may_be_scaffolds: bool) -> dict[str, bytes]:
    """Return the first name of each kind, among the shortest names. Chromosomes have shorter ones than scaffolds."""
    kinds: dict[str, bytes] = {}
    for name in sorted(names, key=lambda each: (len(each), each))[:SAMPLE_NAMES]:
        kind = _kind(name)
        if kind and not (kind == "other" and may_be_scaffolds):
            kinds.setdefault(kind, name)
    return kinds


def _kind(name: bytes) -> str | None:
    stem = stem_of(name)
    if re.fullmatch(COMPANION, stem):
        return None
    for kind, pattern in FOREIGN.items():
        if re.fullmatch(pattern, stem) and not (prefix_of(name) and kind == "position"):
            return kind
    return "usual" if prefix_of(name) or re.fullmatch(USUAL, stem) else "other"


def _capitalized(text: str) -> str:
    return text[:1].upper() + text[1:] if text.startswith("the ") else text
