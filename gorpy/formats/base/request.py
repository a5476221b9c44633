"""The options that a query passes to a format's reader or writer."""

from __future__ import annotations

from typing import NamedTuple

from gorpy.execution.stream import BATCH_BYTES
from gorpy.genome.names import Renaming
from gorpy.genome.ranges import Range

# The ending of a cached NOR table. Unlike in a .tsv, every line after the first is a row, even if it is blank.
STORED_ROWS = ".rows"


class ReadRequest(NamedTuple):
    """The options for reading a table. A format ignores those that do not apply to it."""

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
    overlapping_reads: bool = False  # the reads that start before the range and reach into it are wanted too
    sorted_by: str | None = None  # the columns of NOR's -c


class WriteRequest(NamedTuple):
    """The options for writing a table, most of which come from WRITE's flags."""

    level: int = 1
    index_kind: str = "NONE"
    md5: bool = False
    tags: str = ""
    card: tuple[str, int] | None = None  # a column as typed, and its number
    maxseg: bool = False
    infer_schema: bool = False
    header: bool = True
    appends: bool = False
    min_needs: tuple[int, ...] = ()  # in Parquet, the `Needs` that each column has whatever its cells are
    is_for_sql: bool = False  # in Parquet, numbers stay so although NA becomes null, or a double rounds them
    prefix: bytes | None = None  # what stands before the names of the columns, or before a VCF's #CHROM
    renaming: Renaming | None = None  # of a VCF's chromosomes, which otherwise get back their source's names
    properties: tuple[tuple[str, str], ...] = ()  # more lines for the .meta
    is_scratch: bool = False  # it need not be waited for until it is on the disk
