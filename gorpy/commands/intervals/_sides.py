"""What the commands here share."""

from __future__ import annotations

from collections.abc import Iterator

from gorpy.commands.call import Call
from gorpy.commands.inputs import open_input
from gorpy.streams.overlaps import Meeting, Shape, Side, meet

SEGMENTS = Side(Shape.SEG)


def segment_meetings(call: Call) -> Iterator[Meeting]:
    right = open_input(call.context, call.arguments[0], genomic=True)
    if min(len(call.header), len(right.header)) < 3:
        raise call.misuse("Both sides need a chromosome, a start and a stop.")
    return meet(call.stream, SEGMENTS, right, SEGMENTS, with_cells=False)
