"""The SEGWHERE command, which turns runs of rows that meet a condition into segments."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gorpy.commands.call import Call
from gorpy.commands.common.segments import SEGMENT_NAMES
from gorpy.commands.declaration import MANY, Command
from gorpy.data.arrays import Bools, Ints, changes_in, rows_where, stretch_numbers
from gorpy.data.batch import Batch
from gorpy.data.column_types import ColumnType
from gorpy.data.columns import Column
from gorpy.data.parts import Numbers
from gorpy.execution.stream import Stream
from gorpy.expressions.expression import Condition
from gorpy.genome.footprints import declared_footprint
from gorpy.kernels.numbers.running import running_maximum
from gorpy.kernels.relational.loci import find_runs
from gorpy.kernels.text.building import stack
from gorpy.kernels.text.cells import Text
from gorpy.plan.contract import BY_CHROMOSOME
from gorpy.plan.words import Option, Role


class TestedRows(NamedTuple):
    """Where some rows lie, and whether the condition holds for each."""

    chromosomes: Text
    starts: Ints
    stops: Ints
    holds: Bools

    def take(self, rows: Ints) -> TestedRows:
        """Return the rows with these numbers."""
        return TestedRows(self.chromosomes.take(rows), self.starts[rows], self.stops[rows], self.holds[rows])


def segwhere(call: Call) -> Stream:
    """Give a segment for each run of neighbouring rows on a chromosome that meet the condition."""
    condition, min_length = Condition(call.rest(0), call.context, call.schema), call.integer("-minseg", 1, least=1)
    footprint = declared_footprint(call.schema)

    def tested(batch: Batch) -> TestedRows:
        starts, stops = footprint.intervals(batch) if footprint else (batch.loci.positions, batch.loci.positions)
        return TestedRows(batch.loci.chromosomes, starts, stops, condition.test(batch))

    def segments(rows: TestedRows, is_end: bool) -> tuple[Batch, TestedRows]:
        """Return the segments of the runs that have ended, and the few rows that stand for the last run."""
        numbers = stretch_numbers(find_runs(rows.chromosomes, rows.starts)[0])
        bounds, last = changes_in(numbers, rows.holds), len(rows.starts) - 1
        reaches = running_maximum(rows.stops, bounds)
        runs = rows_where(rows.holds[bounds[: -1 if is_end else -2]])
        firsts, lasts = bounds[runs], bounds[runs + 1] - 1
        starts, stops = rows.starts[firsts], reaches[lasts]
        if call.has("-sh"):
            before = np.maximum(firsts - 1, 0)
            is_beside = numbers[before] == numbers[firsts]
            starts = np.where(is_beside, np.minimum(starts, (starts + reaches[before]) // 2), starts)
        if call.has("-eh"):
            after = np.minimum(lasts + 1, last)
            is_beside = numbers[after] == numbers[lasts]
            stops = np.where(is_beside, np.maximum(stops, (stops + rows.starts[after]) // 2), stops)
        stops += stops == starts
        batch = Batch(len(runs), [rows.chromosomes.take(firsts), Numbers(starts), Numbers(stops)])
        kept = np.array([max(bounds[-2] - 1, 0), bounds[-2], last] if rows.holds[last] else [last])
        rest = rows._replace(stops=reaches).take(kept)
        return batch.filter(stops - starts >= min_length), rest._replace(holds=rest.holds & (kept >= bounds[-2]))

    def batches() -> Iterator[Batch]:
        condition.prepare()
        held: list[TestedRows] = []
        for new in call.stream.each(tested):
            chromosomes, *others = zip(*held, new, strict=True)
            batch, rest = segments(TestedRows(stack(chromosomes), *map(np.concatenate, others)), False)
            held = [rest]
            yield batch
        yield from (segments(rest, True)[0] for rest in held)

    types = [ColumnType.TEXT, ColumnType.INTEGER, ColumnType.INTEGER]
    return call.stream.derive(call.schema.with_columns(map(Column.of, SEGMENT_NAMES, types)), batches())


COMMAND = Command(
    "SEGWHERE [options] condition",
    """A segment for each run of neighbouring rows that meet the condition, from its first position to its last.

    The rows of a BED, a VCF or a BAM cover what their format says, and the segment holds all of them.""",
    segwhere,
    role=Role.GOR_STEP,
    arguments=(1, MANY),
    has_expression=True,
    options=[
        Option("-sh", "Start halfway to the row before."),
        Option("-eh", "Stop halfway to the row after."),
        Option("-minseg n", "Leave out segments that are shorter."),
    ],
    contract=BY_CHROMOSOME._replace(needs_types=True),
    examples=["gor #dbsnp# | segwhere -minseg 1000 AF < 0.2 | top 3"],
)
