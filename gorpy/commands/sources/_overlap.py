"""Ranges that take the rows which overlap them, and not only those which start in them."""

from __future__ import annotations

from gorpy.commands.call import Call
from gorpy.commands.variants._alleles import REF
from gorpy.streams.batch import Batch
from gorpy.streams.header import READ_NAMES
from gorpy.streams.overlaps import Shape, Side
from gorpy.streams.ranges import Ends, Range
from gorpy.streams.seeker import Through
from gorpy.streams.stream import ALL_COLUMNS, Stream


class Overlapping(Through):
    def __init__(self, stream: Stream, within: Range, has_reads: bool) -> None:
        super().__init__([stream.seeker], ALL_COLUMNS)
        self._range = within if has_reads else None

    def widen(self) -> Range | None:
        return self._range


def overlapping(call: Call, stream: Stream, within: Range) -> Stream:
    """Of rows that start anywhere up to the range's end."""
    header = stream.header
    has_reads = header.names[:7] == READ_NAMES[:7]
    ref = next((column for column in map(header.find, REF.names) if column is not None), None)
    side = Side(Shape.SEG, has_reads=has_reads) if ref is None else Side(Shape.VAR, ref)
    if len(header) <= side.column:
        raise call.misuse("-overlap needs a REF column, or the segments' stops in column 3.", call.word("-overlap"))

    def overlaps(batch: Batch) -> Batch:
        rows = side.intervals(batch)
        is_before = Range(within.chromosome).holds(batch.loci) & (rows.stops < within.start)
        return batch.filter(~is_before & ((rows.starts < within.stop) | has_reads))

    def skip() -> None:
        if side.ends is Ends.THIRD_COLUMN and stream.seeker.verify():
            stream.seeker.advance(within.regions()._replace(ends=side.ends))

    kept = stream.transform(header, overlaps, prepare=[skip])
    kept.seeker = Overlapping(stream, within, has_reads)
    return kept
