"""Keep a file's rows to the range that was asked for."""

from __future__ import annotations

from collections import deque
from typing import Protocol

from gorpy.data.batch import Batch
from gorpy.errors import DataError
from gorpy.execution.seeker import ALL_COLUMNS, PassThroughSeeker, Seeker
from gorpy.execution.stream import Stream
from gorpy.formats.base.request import ReadRequest
from gorpy.genome.names import add_prefix_if_human
from gorpy.genome.ranges import FAR, Ends, Range


class Restrictable(Protocol):
    """A source of rows that can be told to read only a range."""

    def restrict(self, within: Range, ends: Ends = ...) -> None:
        """Read only what may lie in a range. `ends` says where a row ends. Rows outside it may still come."""


def with_human_names(request: ReadRequest) -> ReadRequest:
    """Return a request that gives human chromosomes the prefix chr, unless it has a renaming already.

    Its range gets the prefix too, so the user may name a chromosome as it is stored.
    """
    if request.renaming:
        return request
    within = request.range and request.range._replace(chromosome=add_prefix_if_human(request.range.chromosome))
    return request._replace(renaming=add_prefix_if_human, range=within)


def in_range(stream: Stream, name: str, source: Restrictable, request: ReadRequest, has_reads: bool = False) -> Stream:
    """Limit a stream to the request's range, if it has one. Fail if the file is out of order.

    `source` is what the stream reads from. `has_reads` says that the rows are aligned reads, which end at their third
    column, and whose range can be widened.
    """
    if request.range is None:
        return stream
    if not stream.seeker.verify():
        deque(stream.in_order().batches(), 0)  # to fail at the row that is at fault
        raise DataError(f"{name} was changed while it was being read, or two of its chromosomes get the same name.")
    seeker = RangeSeeker(stream.seeker, source, request, has_reads)
    trimmed = stream.transform(stream.schema, seeker.trim, ALL_COLUMNS)
    trimmed.seeker = seeker
    return trimmed


class RangeSeeker(PassThroughSeeker):
    """The seeker of a stream that is limited to a range. It restricts the source, and trims the batches."""

    def __init__(self, seeker: Seeker, source: Restrictable, request: ReadRequest, has_reads: bool) -> None:
        super().__init__([seeker], ALL_COLUMNS)
        assert request.range
        self._is_widened = has_reads and request.overlapping_reads
        self._alias = add_prefix_if_human if request.renaming is add_prefix_if_human else bytes
        self._range = request.range.settled(seeker.has)
        source.restrict(self._range, Ends.THIRD_COLUMN if self._is_widened else Ends.POSITION)

    def has(self, chromosome: bytes) -> bool:
        """Say whether the file has a chromosome, which may lack the prefix chr if the format adds that."""
        return super().has(self._alias(chromosome))

    def overlapped(self) -> Range | None:
        """Return the range, if the reads that start before it and reach into it are kept too."""
        return self._range if self._is_widened else None

    def trim(self, batch: Batch) -> Batch:
        """Drop a batch's rows that lie outside the range."""
        keep = self._range.holds(batch.loci)
        if self._is_widened and not keep.all():
            earlier = Range(self._range.chromosome, -FAR, self._range.start).holds(batch.loci)
            keep |= earlier & (batch.integers(2, "end") >= self._range.start)
        return batch.filter(keep)


def filter_to_range(stream: Stream, within: Range) -> Stream:
    """Filter a stream to the rows in a range, without seeking."""
    return stream.transform(stream.schema, lambda batch: batch.filter(within.holds(batch.loci)), ALL_COLUMNS)
