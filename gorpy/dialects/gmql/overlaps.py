"""The pairs of regions that overlap, on compatible strands."""

from __future__ import annotations

from collections.abc import Iterator

from gorpy.dialects.gmql.plan import strands_of
from gorpy.streams.overlaps import Pairs, Shape, Side, meet
from gorpy.streams.stream import Stream

REGION = Side(Shape.SEG)


def overlapping(
    left: Stream, right: Stream, fuzz: int = 0, left_side: Side = REGION, right_side: Side = REGION
) -> Iterator[Pairs]:
    """Every left region once, in order. Both streams must be sorted."""
    for meeting in meet(left, left_side, right, right_side, fuzz, checks_names=False):
        yield from meeting.pairs()


def on_strand(pairs: Pairs) -> Pairs:
    """Those whose strands are compatible."""
    lefts = strands_of(pairs.left)[pairs.lefts]
    if not lefts.any():
        return pairs
    keep = lefts * strands_of(pairs.right.batch.take(pairs.rights)) >= 0
    return pairs._replace(lefts=pairs.lefts[keep], rights=pairs.rights[keep])
