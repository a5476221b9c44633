"""Ranges that take the rows which overlap them, and not only those which start in them."""

from __future__ import annotations

import numpy as np

from gorpy.commands.call import Call
from gorpy.data.batch import Batch
from gorpy.execution.seeker import ALL_COLUMNS, OverlapSeeker
from gorpy.execution.stream import Stream
from gorpy.genome.footprints import IntervalShape, own_footprint
from gorpy.genome.ranges import Ends, Range


def overlapping(call: Call, stream: Stream, within: Range) -> Stream:
    """Keep the rows that overlap the range, of a stream whose rows start anywhere up to the range's end."""
    schema, footprint = stream.schema, own_footprint(stream.schema)
    has_reads = footprint.shape is IntervalShape.READ
    if len(schema) <= footprint.column:
        raise call.misuse("-overlap needs a REF column, or the segments' stops in column 3.", call.word("-overlap"))

    def overlaps(batch: Batch) -> Batch:
        starts, stops = footprint.intervals(batch)
        if has_reads:  # as in samtools, one without aligned bases is found at its position
            stops = np.maximum(stops, starts + 1)
        is_before = Range(within.chromosome).holds(batch.loci) & (stops < within.start)
        return batch.filter(~is_before & (starts < within.stop))

    def skip() -> None:
        if footprint.ends is Ends.THIRD_COLUMN and stream.seeker.verify():
            stream.seeker.advance(within.regions()._replace(ends=footprint.ends))

    kept = stream.transform(schema, overlaps, ALL_COLUMNS, prepare=[skip])
    if has_reads:
        kept.seeker = OverlapSeeker(kept.seeker, within)
    return kept
