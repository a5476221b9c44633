"""The operators COVER, FLAT, SUMMIT and HISTOGRAM.

Each finds stretches by their depth, and then the regions that contribute to each stretch.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from gorpy.commands.context import QueryContext
from gorpy.data.arrays import Bools, changes_in, rows_where
from gorpy.data.batch import Batch, Selection
from gorpy.data.parts import Numbers, Part
from gorpy.data.schema import Schema
from gorpy.execution.seeker import ALL_COLUMNS, SortedSeeker
from gorpy.execution.stream import Stream
from gorpy.formats.gdm.reader import strand_text
from gorpy.formats.gdm.schema import FIRST_FIELD, RegionField, RegionSchema, table_schema
from gorpy.genome.ranges import FAR
from gorpy.gmql.engine import syntax
from gorpy.gmql.engine.aggregates import Aggregate, aggregate
from gorpy.gmql.engine.metadata import attribute, groups, united
from gorpy.gmql.engine.operators.merge import in_turn
from gorpy.gmql.engine.overlaps import overlapping
from gorpy.gmql.engine.plan import (
    DatasetNode,
    LazySample,
    Regions,
    Runner,
    StoredRegions,
    ends_of,
    merged,
    stored_of,
    strands_of,
)
from gorpy.gmql.engine.syntax import UNNAMED, OperatorInput, Parameters
from gorpy.kernels.text.cells import Text
from gorpy.kernels.text.strings import equal
from gorpy.language.tokens import Tokens, syntax_error
from gorpy.operators.join.sweep import Pairs
from gorpy.operators.segments import Segments, depths, finished_segments

KINDS = ("COVER", "FLAT", "SUMMIT", "HISTOGRAM")
MEASURES = (RegionField("AccIndex", "INTEGER"), RegionField("JaccardIntersect"), RegionField("JaccardResult"))


class Bound(NamedTuple):
    """A bound on the depth, (alls * ALL + added) / divisor, where ALL is the number of samples in the group."""

    alls: int
    added: int
    divisor: int = 1

    def of(self, samples: int) -> int:
        """Return the bound for a group of this many samples, rounded down."""
        return (self.alls * samples + self.added) // self.divisor


class CoverSpec(NamedTuple):
    """The checked parameters of a COVER or one of its variants, with the bounds worked out for one group."""

    kind: str
    min_depth: int
    max_depth: int
    aggregates: list[Aggregate]
    schema: RegionSchema


def cover(kind: str, parameters: Parameters, source: OperatorInput) -> DatasetNode:
    """Check the parameters of the operator `kind`, which is one of KINDS, and return the plan of its dataset."""
    parameters.allow(UNNAMED, "groupby", "aggregate")
    old, by = source.dataset.schema, parameters.listed("groupby", attribute)
    if not (bounds := parameters.read(UNNAMED, _bounds, None)):
        raise parameters.misuse("needs a least and a greatest depth, as in (2, ANY)")
    wanted = parameters.listed("aggregate", partial(aggregate, old))
    schema = syntax.with_new(parameters, (*old, *MEASURES), [each.result for each in wanted])[len(old) :]
    # Only the columns that are needed are sorted and merged.
    columns = sorted({*range(FIRST_FIELD), *(each.column for each in wanted)})
    narrow = tuple(old[column - FIRST_FIELD] for column in columns[FIRST_FIELD:])
    aggregates = [each._replace(column=columns.index(each.column)) for each in wanted]

    def make(runner: Runner, samples: list[LazySample]) -> list[LazySample]:
        work = partial(_narrowed, Selection(columns))
        ready = runner.stored([sample.changed(narrow, work).in_order() for sample in samples], narrow)
        stored = [stored_of(sample) for sample in ready]
        strands = [0] if any(each.lacks_strands for each in stored) else [1, -1]
        results = []
        for group in groups(samples, by):
            spec = CoverSpec(kind, bounds[0].of(len(group)), bounds[1].of(len(group)), aggregates, schema)
            parts: list[Regions] = [partial(_regions, [stored[n] for n in group], spec, each) for each in strands]
            metadata = united(*(samples[number].metadata for number in group))
            results.append(LazySample(metadata, partial(in_turn, schema, parts), strands == [0] and kind != "FLAT"))
        return results

    return DatasetNode(schema, [source.dataset], make)


def _bounds(tokens: Tokens) -> tuple[Bound, Bound]:
    min_depth = Bound(0, 1) if tokens.accept("ANY") else _bound(tokens)
    tokens.expect(",")
    return min_depth, Bound(0, FAR) if tokens.accept("ANY") else _bound(tokens)


def _bound(tokens: Tokens) -> Bound:
    added = 0
    if tokens.accept("("):
        tokens.expect("ALL")
        added = syntax.integer(tokens)
        tokens.expect(")")
    elif not tokens.accept("ALL"):
        return Bound(0, syntax.integer(tokens))
    span = tokens.peek().span
    if not (divisor := syntax.count(tokens) if tokens.accept("/") else 1):
        raise syntax_error("this divides by zero", span)
    return Bound(1, added, divisor)


def _narrowed(selection: Selection, batch: Batch) -> Batch:
    starts, stops = ends_of(batch)
    return batch.select(selection).filter(starts < stops)


def _regions(stored: list[StoredRegions], spec: CoverSpec, strand: int, context: QueryContext) -> Stream:
    def read(batch: Batch) -> tuple[Segments, int]:
        (starts, stops), ones = ends_of(batch), np.ones(batch.size, np.int64)
        return Segments(batch.text(0), Text.constant(b"", batch.size), starts, stops, ones), int(starts[-1]) - 1

    def as_batch(chosen: Segments) -> Batch:
        return Batch(chosen.size, [chosen.chromosomes, *map(Numbers, chosen[2:])])

    rows = merged(stored, context)
    rows = (
        rows.transform(rows.schema, lambda batch: batch.filter(strands_of(batch) == strand), ALL_COLUMNS)
        if strand
        else rows
    )
    for_depths, for_contributors = rows.tee()
    stretches = _chosen(spec, finished_segments(for_depths.each(read), depths))
    regions = Stream(context, Schema.of(["chr", "left", "right", "depth"], True), map(as_batch, stretches))
    found = overlapping(regions, Stream(context, rows.schema, for_contributors.tasks(), SortedSeeker()))
    return Stream(context, table_schema(spec.schema), (partial(_measured, spec, strand, each) for each in found))


def _chosen(spec: CoverSpec, stretches: Iterable[Segments]) -> Iterator[Segments]:
    def in_range(pieces: Iterable[Segments]) -> Iterator[Segments]:
        for each in pieces:
            yield each.take(rows_where((each.weights >= spec.min_depth) & (each.weights <= spec.max_depth)))

    if spec.kind in ("COVER", "FLAT"):
        return _fused(in_range(stretches), by_depth=False)
    levels = _fused(stretches, by_depth=True)
    return in_range(_summits(levels, spec.max_depth) if spec.kind == "SUMMIT" else levels)


def _touches(segments: Segments) -> Bools:
    """Say whether each segment after the first starts where the one before it stops."""
    size, chromosomes = segments.size, segments.chromosomes
    result: Bools = segments.starts[1:] == segments.stops[:-1]
    return result & equal(chromosomes.slice(1, size), chromosomes.slice(0, size - 1))


def _fused(pieces: Iterable[Segments], by_depth: bool) -> Iterator[Segments]:
    """Fuse stretches that touch into one, with their greatest depth; with `by_depth`, only those of equal depth.

    The last stretch of each piece is held back, since it may go on in the next.
    """
    held: list[Segments] = []
    for piece in pieces:
        if piece.size:
            whole = Segments.concat([*held, piece])
            goes_on = _touches(whole) & (not by_depth or whole.weights[1:] == whole.weights[:-1])
            firsts = rows_where(np.append(True, ~goes_on))
            stops, greatest = (np.maximum.reduceat(each, firsts) for each in (whole.stops, whole.weights))
            fused = whole.take(firsts)._replace(stops=stops, weights=greatest)
            yield fused.take(np.arange(fused.size - 1))
            held = [fused.take(np.array([fused.size - 1]))]
    yield from held


def _summits(levels: Iterable[Segments], max_depth: int) -> Iterator[Segments]:
    """Yield the stretches that are peaks of the depth.

    The last two stretches of each piece are held back: one to be judged, and one as its neighbour.
    """
    held: list[Segments] = []
    judged = 0

    def chosen(whole: Segments, stop: int) -> Segments:
        own, touches = whole.weights, _touches(whole)
        before, after = np.append(0, own[:-1] * touches), np.append(own[1:] * touches, 0)
        is_summit = ((before < own) & ((after < own) | (after > max_depth))) | ((before > max_depth) & (after < own))
        return whole.take(judged + rows_where(is_summit[judged:stop]))

    for piece in levels:
        if piece.size:
            whole = Segments.concat([*held, piece])
            yield chosen(whole, whole.size - 1)
            held, judged = [whole.take(np.arange(whole.size)[-2:])], min(whole.size - 1, 1)
    yield from (chosen(whole, whole.size) for whole in held)


def _measured(spec: CoverSpec, strand: int, pairs: Pairs) -> Batch:
    batch, starts, stops, right, lefts, rights = pairs
    firsts = changes_in(lefts)[:-1]  # every region has a contributor
    own_starts, own_stops = right.starts[rights], right.stops[rights]
    span_starts, span_stops = np.minimum.reduceat(own_starts, firsts), np.maximum.reduceat(own_stops, firsts)
    common = (np.minimum.reduceat(own_stops, firsts) - np.maximum.reduceat(own_starts, firsts)).clip(0)
    starts, stops = (span_starts, span_stops) if spec.kind == "FLAT" else (starts, stops)
    parts: list[Part] = [batch.text(0), Numbers(starts), Numbers(stops), strand_text(np.full(batch.size, strand))]
    parts += [
        batch.column(3),
        Numbers((stops - starts) / (span_stops - span_starts)),
        Numbers(common / (span_stops - span_starts)),
    ]
    return Batch(batch.size, [*parts, *(each.of(right.batch, rights, lefts, batch.size) for each in spec.aggregates)])
