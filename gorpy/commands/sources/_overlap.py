"""Ranges that take the rows which overlap them, and not only those which start in them."""

from __future__ import annotations

from gorpy.commands.call import Call
from gorpy.commands.common.alleles import REF
from gorpy.data.batch import Batch
from gorpy.execution.seeker import ALL_COLUMNS, OverlapSeeker
from gorpy.execution.stream import Stream
from gorpy.genome.ranges import Ends, Range
from gorpy.genome.reads import READ_NAMES
from gorpy.operators.join.intervals import IntervalShape, JoinSide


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

    kept = stream.transform(schema, overlaps, ALL_COLUMNS, prepare=[skip])
    if has_reads:
        kept.seeker = OverlapSeeker(kept.seeker, within)
    return kept
