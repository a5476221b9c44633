"""Ranges that take the rows which overlap them, and not only those which start in them."""

from __future__ import annotations

from gorpy.commands.call import Call
from gorpy.commands.common.alleles import REF
from gorpy.data.batch import Batch
from gorpy.data.schema import READ_NAMES
from gorpy.execution.seeker import PassThroughSeeker
from gorpy.execution.stream import ALL_COLUMNS, Stream
from gorpy.genome.ranges import Ends, Range
from gorpy.operators.join.intervals import IntervalShape, JoinSide


class OverlappingRangeSeeker(PassThroughSeeker):
    """The seeker of a stream that already has all the rows which overlap a range."""

    def __init__(self, stream: Stream, within: Range, has_reads: bool) -> None:
        super().__init__([stream.seeker], ALL_COLUMNS)
        self._range = within if has_reads else None

    def widen(self) -> Range | None:
        """Return the range if the rows are reads, and otherwise None. There is nothing left to widen."""
        return self._range


def overlapping(call: Call, stream: Stream, within: Range) -> Stream:
    """Keep the rows that overlap the range, of a stream whose rows start anywhere up to the range's end."""
    schema = stream.schema
    has_reads = schema.names[:7] == READ_NAMES[:7]
    ref = next((column for column in map(schema.find, REF.names) if column is not None), None)
    side = JoinSide(IntervalShape.SEG, has_reads=has_reads) if ref is None else JoinSide(IntervalShape.VAR, ref)
    if len(schema) <= side.column:
        raise call.misuse("-overlap needs a REF column, or the segments' stops in column 3.", call.word("-overlap"))

    def overlaps(batch: Batch) -> Batch:
        rows = side.intervals(batch)
        is_before = Range(within.chromosome).holds(batch.loci) & (rows.stops < within.start)
        return batch.filter(~is_before & ((rows.starts < within.stop) | has_reads))

    def skip() -> None:
        if side.ends is Ends.THIRD_COLUMN and stream.seeker.verify():
            stream.seeker.advance(within.regions()._replace(ends=side.ends))

    kept = stream.transform(schema, overlaps, prepare=[skip])
    kept.seeker = OverlappingRangeSeeker(stream, within, has_reads)
    return kept
