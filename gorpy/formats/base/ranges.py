"""Keep a file's rows to the range that was asked for."""

from __future__ import annotations

from collections import deque
from typing import Protocol

from gorpy.data.batch import Batch
from gorpy.errors import DataError
from gorpy.execution.seeker import PassThroughSeeker, Seeker
from gorpy.execution.stream import ALL_COLUMNS, Stream
from gorpy.formats.base.request import ReadRequest
from gorpy.genome.names import add_prefix_if_human
from gorpy.genome.ranges import FAR, Ends, Range


class Restrictable(Protocol):
    def restrict(self, within: Range, ends: Ends = ...) -> None: ...


def with_human_names(request: ReadRequest) -> ReadRequest:
    """For the formats whose chromosomes get the prefix chr. A range may name them as they are stored."""
    if request.renaming:
        return request
    within = request.range and request.range._replace(chromosome=add_prefix_if_human(request.range.chromosome))
    return request._replace(renaming=add_prefix_if_human, range=within)


def in_range(stream: Stream, name: str, source: Restrictable, request: ReadRequest, has_reads: bool = False) -> Stream:
    """`source` is what the stream reads from. Reads end at their third column, and their range can be widened."""
    if request.range is None:
        return stream
    if not stream.seeker.verify():
        deque(stream.in_order().batches(), 0)  # to fail at the row that is at fault
        raise DataError(f"{name} was changed while it was being read, or two of its chromosomes get the same name.")
    seeker = Ranged(stream.seeker, source, request, has_reads)
    trimmed = stream.transform(stream.schema, seeker.trim)
    trimmed.seeker = seeker
    return trimmed


class Ranged(PassThroughSeeker):
    def __init__(self, seeker: Seeker, source: Restrictable, request: ReadRequest, has_reads: bool) -> None:
        super().__init__([seeker], ALL_COLUMNS)
        assert request.range
        self._source, self._has_reads, self._is_widened = source, has_reads, False
        self._alias = add_prefix_if_human if request.renaming is add_prefix_if_human else bytes
        self._range = request.range.settled(seeker.has)
        source.restrict(self._range)

    def has(self, chromosome: bytes) -> bool:
        return super().has(self._alias(chromosome))

    def widen(self) -> Range | None:
        if self._has_reads:
            self._source.restrict(self._range, Ends.THIRD_COLUMN)
            self._is_widened = True
        return self._range if self._has_reads else None

    def trim(self, batch: Batch) -> Batch:
        keep = self._range.holds(batch.loci)
        if self._is_widened and not keep.all():
            earlier = Range(self._range.chromosome, -FAR, self._range.start).holds(batch.loci)
            keep |= earlier & (batch.integers(2, "end") >= self._range.start)
        return batch.filter(keep)


def only_within(stream: Stream, within: Range) -> Stream:
    """The rows in the range."""
    return stream.transform(stream.schema, lambda batch: batch.filter(within.holds(batch.loci)))
