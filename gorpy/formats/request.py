"""What a query asks of a format."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from gorpy.streams.ranges import Range
from gorpy.streams.stream import BATCH_BYTES

# The ending of a cached NOR table. Unlike in a .tsv, every line after the first is a row, even if it is blank.
STORED_ROWS = ".rows"

Renaming = Callable[[bytes], bytes]


class ReadRequest(NamedTuple):
    genomic: bool  # GOR: rows in genomic order. NOR: rows as stored.
    range: Range | None = None
    renaming: Renaming | None = None  # of chromosomes; the range uses the new names
    piece_bytes: int = BATCH_BYTES
    first_line_is_header: bool = False
    skip_blank: bool = False
    fill_short: bool = False
    time: int | None = None  # of the version that a link stands for, in epoch milliseconds
    index_file: str | None = None  # the file of -idx
    reference: str | None = None  # the file of -ref
    sorted_by: str | None = None  # the columns of NOR's -c


class WriteRequest(NamedTuple):
    level: int = 1
    index_kind: str = "NONE"
    md5: bool = False
    tags: str = ""
    card: tuple[str, int] | None = None  # a column as typed, and its number
    maxseg: bool = False
    infer_schema: bool = False
    header: bool = True
    appends: bool = False
    least_needs: tuple[int, ...] = ()  # in Parquet, the `Needs` that each column has whatever its cells are
    is_for_sql: bool = False  # in Parquet, numbers stay so although NA becomes null, or a double rounds them
    prefix: bytes | None = None  # what stands before the names of the columns, or before a VCF's #CHROM
    properties: tuple[tuple[str, str], ...] = ()  # more lines for the .meta
    is_scratch: bool = False  # it need not be waited for until it is on the disk


def add_prefix(chromosome: bytes) -> bytes:
    stem = chromosome.removeprefix(b"chr")
    return b"chr" + (b"M" if stem == b"MT" else stem)


def strip_prefix(chromosome: bytes) -> bytes:
    stem = chromosome.removeprefix(b"chr")
    return b"MT" if stem == b"M" else stem


HUMAN_CHROMOSOMES = {str(name).encode() for name in [*range(1, 23), "X", "Y", "XY", "M", "MT"]}


def add_prefix_if_human(chromosome: bytes) -> bytes:
    """The renaming that variant and read formats always get."""
    return add_prefix(chromosome) if chromosome in HUMAN_CHROMOSOMES else chromosome
