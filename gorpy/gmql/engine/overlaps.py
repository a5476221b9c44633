"""The pairs of regions that overlap, on compatible strands."""

from __future__ import annotations

from collections.abc import Iterator

from gorpy.execution.stream import Stream
from gorpy.genome.footprints import SEGMENTS
from gorpy.gmql.engine.plan import strands_of
from gorpy.operators.join.intervals import JoinSide
from gorpy.operators.join.sweep import Pairs, sweep_join

REGION = JoinSide(SEGMENTS)


def overlapping(
    left: Stream, right: Stream, fuzz: int = 0, left_side: JoinSide = REGION, right_side: JoinSide = REGION
) -> Iterator[Pairs]:
    """Yield the pairs of regions that overlap, or lie within `fuzz`, whatever their strands.

    Every left region comes once, in order. Both streams must be sorted.
    """
    for chunk in sweep_join(left, left_side, right, right_side, fuzz):
        yield from chunk.pairs()


def on_strand(pairs: Pairs) -> Pairs:
    """Keep the pairs whose strands are compatible."""
    lefts = strands_of(pairs.left)[pairs.lefts]
    if not lefts.any():
        return pairs
    keep = lefts * strands_of(pairs.right.batch.take(pairs.rights)) >= 0
    return pairs._replace(lefts=pairs.lefts[keep], rights=pairs.rights[keep])
