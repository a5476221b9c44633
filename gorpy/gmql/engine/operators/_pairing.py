"""The pairing of samples that MAP and JOIN share. Both give a sample for each pair."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from gorpy.formats.gdm.schema import RegionSchema
from gorpy.gmql.engine.metadata import Attribute, partners
from gorpy.gmql.engine.plan import LazySample, Runner


def sample_pairs(
    runner: Runner,
    lefts: list[LazySample],
    rights: list[LazySample],
    by: Sequence[Attribute],
    schemas: tuple[RegionSchema, RegionSchema],
) -> list[tuple[LazySample, LazySample]]:
    """Pair each left sample with each right one that shares a value of every attribute in `by`.

    The samples of the pairs are sorted, and stored if they are in several pairs.
    """
    pairs = [(left, right) for left, found in enumerate(partners(lefts, rights, by)) for right in found]
    sides = []
    for side, (samples, schema) in enumerate(zip((lefts, rights), schemas, strict=True)):
        ready = [sample.in_order() for sample in samples]
        shared = [number for number, uses in Counter(pair[side] for pair in pairs).items() if uses > 1]
        stored = dict(zip(shared, runner.stored([ready[number] for number in shared], schema), strict=True))
        sides.append([stored.get(pair[side], ready[pair[side]]) for pair in pairs])
    return list(zip(sides[0], sides[1], strict=True))
