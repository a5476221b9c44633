"""The ways in which the kinds of text table differ."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

from gorpy.formats.base.endings import VCF_ENDINGS
from gorpy.formats.base.request import STORED_ROWS, ReadRequest
from gorpy.formats.bed.columns import BED_NAMES, BED_SKIPPED
from gorpy.formats.gtf.columns import ANNOTATION_ENDINGS, ANNOTATION_NAMES

REGION_LINES = "regions"  # in place of an ending: lines as in BED, but with any columns and never a header


class HeaderRule(Enum):
    """The rule that decides whether a table's first line is its header."""

    IF_MARKED = 1  # with #
    UNLESS_A_ROW = 2  # a row has a position in its second cell
    ALWAYS = 3
    NEVER = 4
    VCF = 5
    BED = 6  # if it has words for its positions; or a # line above it is


class Dialect(NamedTuple):
    """The conventions of one kind of text table: its header, its comments and its columns."""

    header: HeaderRule
    skipped: tuple[bytes, ...] = (b"##",)  # how the lines start that are not rows
    names: tuple[str, ...] = ()  # for a table without a header
    is_csv: bool = False
    is_annotation: bool = False  # GTF or GFF
    keeps_final_blanks: bool = False  # in a table of one column
    has_stops: bool = False  # its rows are segments, as in BED and GTF
    is_vcf: bool = False  # so a header that starts with #CHROM is a VCF's, in NOR too
    has_gor_ending: bool = False

    def is_gors_own(self, is_marked: bool) -> bool:
        """Say whether a table, whose header `is_marked` with # or not, is one of GOR's own: a blank integer is 0."""
        return self.has_gor_ending or (is_marked and not (self.is_csv or self.is_vcf or self.has_stops))


def dialect_of(kind: str, request: ReadRequest) -> Dialect:
    """Return the dialect in which to read a file. `kind` is its ending, or REGION_LINES."""
    if kind == REGION_LINES:
        return Dialect(HeaderRule.NEVER, BED_SKIPPED, tuple(BED_NAMES[".bed"].split()))
    if kind in BED_NAMES:
        return Dialect(HeaderRule.BED, BED_SKIPPED, tuple(BED_NAMES[kind].split()), has_stops=True)
    if kind in ANNOTATION_ENDINGS:
        return Dialect(HeaderRule.NEVER, (), ANNOTATION_NAMES, is_annotation=True, has_stops=True)
    if kind == STORED_ROWS:
        return Dialect(HeaderRule.ALWAYS, (), keeps_final_blanks=True, has_gor_ending=True)
    if request.genomic and kind in VCF_ENDINGS:
        return Dialect(HeaderRule.VCF, is_vcf=True)
    if request.genomic or kind == ".gor":
        rule = HeaderRule.UNLESS_A_ROW
    else:
        rule = HeaderRule.ALWAYS if request.first_line_is_header else HeaderRule.IF_MARKED
    skipped, is_own = () if kind == ".meta" else (b"##",), kind in (".gor", ".nor")
    return Dialect(rule, skipped, is_csv=kind == ".csv", is_vcf=kind in VCF_ENDINGS, has_gor_ending=is_own)
