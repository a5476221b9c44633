"""The SEGSPAN command, which merges overlapping segments."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from gorpy.commands.call import Call
from gorpy.commands.common.segments import SEGMENT_NAMES, require_columns
from gorpy.commands.declaration import Command
from gorpy.data.arrays import (
    Bools,
    Ints,
    bounds_of,
    changes_in,
    indices_within,
    rows_where,
    sort_words,
    stretch_numbers,
)
from gorpy.data.batch import Batch, Selection
from gorpy.data.column_types import ColumnType
from gorpy.data.columns import Column
from gorpy.data.ordering import stable_order
from gorpy.data.parts import Numbers, as_columns
from gorpy.execution.stream import BATCH_ROWS, Stream
from gorpy.genome.footprints import footprint_of
from gorpy.genome.ranges import FAR
from gorpy.kernels.numbers.running import running_maximum
from gorpy.operators.explode import explode_tasks
from gorpy.operators.segments import Round, Segments, in_rounds
from gorpy.plan.contract import BY_CHROMOSOME
from gorpy.plan.words import Option, Role


def segspan(call: Call) -> Stream:
    """Merge the segments that overlap or touch into spans with counts, and cut those longer than -maxseg."""
    require_columns(call, "a stop")
    schema, columns = call.schema, call.distinct_columns("-gc")
    keys, max_length = Selection(columns), call.integer("-maxseg", FAR, least=1)
    footprint = footprint_of(schema)

    def read(batch: Batch) -> tuple[Segments, int]:
        loci, ones = batch.loci, np.ones(batch.size, np.int64)
        starts, stops = footprint.intervals(batch)
        return Segments(loci.chromosomes, keys.key(batch), starts, stops, ones), int(starts[-1])

    def build(spans: Segments) -> Batch:
        numbers = map(Numbers, (spans.starts, spans.stops, spans.weights))
        return Batch(spans.size, [spans.chromosomes, *numbers, *as_columns(spans.keys, keys.width)])

    own = map(Column.of, [*SEGMENT_NAMES, "segCount"], [ColumnType.TEXT, *[ColumnType.INTEGER] * 3])
    spans = schema.with_columns([*own, *schema.pick(columns)])
    shape = call.stream.derive(spans if schema.is_typed else spans.with_declared_types(), [])
    step = partial(_cut_from_front if columns and call.has("-maxseg") else _cut_in_halves, max_length)
    return shape.derive(shape.schema, in_rounds(shape, call.stream.each(read), step, bool(columns), build))


class MergedSpans:
    """The segments of one round, merged into spans within each group.

    `rows` are the segments by group, and those of span i lie between `bounds` i and i + 1. A span `is_open` if a later
    segment could still join it.
    """

    def __init__(self, given: Round) -> None:
        order = stable_order(sort_words(given.groups))
        self.rows = rows = given.segments.take(order)
        groups = changes_in(given.groups[order])
        is_first = np.ones(rows.size + 1, np.bool_)
        is_first[1:-1] = rows.starts[1:] > running_maximum(rows.stops, groups)[:-1]
        is_first[groups] = True
        self.bounds = rows_where(is_first)
        firsts = self.bounds[:-1]
        stops, counts = np.maximum.reduceat(rows.stops, firsts), np.add.reduceat(rows.weights, firsts)
        self.spans = rows.take(firsts)._replace(stops=stops, weights=counts)
        self.frontiers = given.frontiers[order[firsts]]
        self.is_open: Bools = stops >= self.frontiers


def _cut_in_halves(max_length: int, given: Round) -> tuple[Iterable[Segments], Segments]:
    merged = MergedSpans(given)
    return _halved(merged.spans.take(rows_where(~merged.is_open)), max_length), merged.spans.take(
        rows_where(merged.is_open)
    )


def _halved(spans: Segments, max_length: int) -> Iterator[Segments]:
    while (is_long := spans.stops - spans.starts > max_length).any():
        if spans.size > BATCH_ROWS:
            for rows in np.array_split(np.arange(spans.size), 2):
                yield from _halved(spans.take(rows), max_length)
            return
        bounds = bounds_of(1 + is_long.astype(np.int64))
        middles = (spans.starts + (spans.stops - spans.starts) // 2)[is_long]
        spans = spans.take(stretch_numbers(bounds))
        seconds = rows_where(indices_within(bounds))
        spans.stops[seconds - 1] = spans.starts[seconds] = middles
    yield spans


def _cut_from_front(max_length: int, given: Round) -> tuple[Iterable[Segments], Segments]:
    merged = MergedSpans(given)
    rows, spans, is_open = merged.rows, merged.spans, merged.is_open
    # An open span gives only the pieces that no later row can count in.
    fronts = np.maximum((np.where(is_open, merged.frontiers, spans.stops) - spans.starts - 1) // max_length, 0)
    bounds, owners = bounds_of(fronts + ~is_open), stretch_numbers(merged.bounds)
    first_pieces = bounds[owners] + ((rows.starts - spans.starts[owners] - 1) // max_length).clip(0, fronts[owners])
    totals = bounds_of(rows.weights)

    def pieces(which: Ints, places: Ints) -> Segments:
        chosen = spans.take(which)
        starts = chosen.starts + places * max_length
        counted = np.minimum(first_pieces.searchsorted(bounds[which] + places, "right"), merged.bounds[which + 1])
        stops = np.where(places < fronts[which], starts + max_length, chosen.stops)
        return chosen._replace(starts=starts, stops=stops, weights=totals[counted] - totals[merged.bounds[which]])

    rest = spans._replace(starts=spans.starts + fronts * max_length).take(rows_where(is_open))
    return (task() for task in explode_tasks(bounds, 32, pieces)), rest


COMMAND = Command(
    "SEGSPAN [options]",
    "Merge segments that overlap or touch, and count them in segCount.",
    segspan,
    role=Role.GOR_STEP,
    options=[
        Option("-gc columns", "Merge each group apart, and sort the result."),
        Option(
            "-maxseg n",
            "Halve longer spans until none is. With -gc, cut pieces of n off their fronts.",
        ),
    ],
    contract=BY_CHROMOSOME,
    examples=["gor #genes# | segspan | where segCount > 1 | top 3"],
)
