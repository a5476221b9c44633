"""Datasets that have not been computed, and the samples that they give."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, Protocol, TypeVar

from gorpy.data.arrays import Ints
from gorpy.data.batch import Batch
from gorpy.data.numbers import as_doubles, as_integers
from gorpy.execution.context import Context
from gorpy.execution.seeker import SortedSeeker
from gorpy.execution.stream import Stream
from gorpy.formats.base.request import ReadRequest
from gorpy.formats.gdm.folder import Metadata
from gorpy.formats.gdm.numbers import normalized
from gorpy.formats.gdm.reader import strand_codes
from gorpy.formats.gdm.schema import CHROMOSOME, FIRST_FIELD, LEFT, RIGHT, STRAND, RegionSchema, table_schema
from gorpy.formats.registry import open_table
from gorpy.operators.merge import by_position, piece_bytes
from gorpy.operators.sort.keys import SortKey
from gorpy.operators.sort.streams import sorted_all

T = TypeVar("T")

# Opens a sample's regions. It travels to workers, so it is a partial of a module's function.
Regions = Callable[[Context], Stream]


class LazySample(NamedTuple):
    metadata: Metadata
    regions: Regions
    is_sorted: bool = False
    name: str = ""  # of its file, as long as its regions are cheap to read again

    def in_order(self) -> LazySample:
        return self if self.is_sorted else LazySample(self.metadata, partial(_sorted, self.regions), True)

    def changed(self, schema: RegionSchema, work: Callable[[Batch], Batch]) -> LazySample:
        return LazySample(self.metadata, partial(_transformed, self.regions, schema, work), self.is_sorted)


class Stored:
    """Regions that have been computed, and wait in a file. `lacks_strands` says that the strand of one is *."""

    def __init__(self, path: str, schema: RegionSchema, rows: int, lacks_strands: bool) -> None:
        self.path, self.schema, self.rows, self.lacks_strands = path, schema, rows, lacks_strands

    def __call__(self, context: Context, among: int = 1) -> Stream:
        lines = open_table(context, "a sample", self.path, ReadRequest(False, piece_bytes=piece_bytes(among)))
        return Stream(context, table_schema(self.schema), lines.tasks())


class Runner(Protocol):
    def each(self, calls: Sequence[Callable[[Context], T]]) -> list[T]:
        """Make the calls side by side, on any worker."""

    def stored(self, samples: Sequence[LazySample], schema: RegionSchema) -> list[LazySample]:
        """The same samples, with their regions Stored."""


class DatasetNode:
    """`make` gets the Runner and each input's samples."""

    def __init__(
        self, schema: RegionSchema, inputs: Sequence[DatasetNode], make: Callable[..., list[LazySample]]
    ) -> None:
        self.schema, self.inputs, self.make = schema, inputs, make


def stored_of(sample: LazySample) -> Stored:
    assert isinstance(sample.regions, Stored)
    return sample.regions


def merged(stored: Sequence[Stored], context: Context) -> Stream:
    """Of sorted samples."""
    return by_position([each(context, len(stored)) for each in stored])


def ordered(regions: Regions, context: Context) -> Stream:
    """Regions that are known to be sorted, so that a join need not read them to their end."""
    stream = regions(context)
    return stream.derive(stream.schema, stream.tasks(), SortedSeeker())


def ends_of(batch: Batch) -> tuple[Ints, Ints]:
    return as_integers(batch.column(LEFT)).values, as_integers(batch.column(RIGHT)).values


def strands_of(batch: Batch) -> Ints:
    """1, -1, or 0 for *. Two are compatible unless their product is negative."""
    return strand_codes(batch.text(STRAND))


def canonical(schema: RegionSchema, batch: Batch) -> Batch:
    """Equal numbers are spelt alike, so that rows can be compared as text."""
    numeric = [column for column, field in enumerate(schema, FIRST_FIELD) if field.is_number]
    parts = {column: batch.column(column) for column in numeric}
    return batch.replaced({column: normalized(cells, as_doubles(cells)) for column, cells in parts.items()})


def _sorted(regions: Regions, context: Context) -> Stream:
    return sorted_all(regions(context), [SortKey(CHROMOSOME)])  # with a key, ties keep their order


def _transformed(regions: Regions, schema: RegionSchema, work: Callable[[Batch], Batch], context: Context) -> Stream:
    return regions(context).transform(table_schema(schema), work, kept=0)
