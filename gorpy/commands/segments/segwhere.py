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
from gorpy.data.parts import Numbers
from gorpy.data.schema import Column
from gorpy.execution.stream import Stream
from gorpy.expressions.expression import Condition
from gorpy.kernels.relational.loci import find_runs
from gorpy.kernels.text.building import stack
from gorpy.kernels.text.cells import Text
from gorpy.plan.contract import BY_CHROMOSOME
from gorpy.plan.words import Option, Role


class TestedRows(NamedTuple):
    """The loci of some rows, and whether the condition holds for each."""

    chromosomes: Text
    positions: Ints
    holds: Bools


def segwhere(call: Call) -> Stream:
    """Give a segment for each run of neighbouring rows on a chromosome that meet the condition."""
    condition, min_length = Condition(call.rest(0), call.context, call.schema), call.integer("-minseg", 1, least=1)

    def segments(rows: TestedRows, is_end: bool) -> tuple[Batch, TestedRows]:
        """Return the segments of the runs that have ended, and the few rows that stand for the last run."""
        chromosomes, positions, holds = rows
        numbers = stretch_numbers(find_runs(chromosomes, positions)[0])
        bounds, last = changes_in(numbers, holds), len(positions) - 1
        runs = rows_where(holds[bounds[: -1 if is_end else -2]])
        firsts, lasts = bounds[runs], bounds[runs + 1] - 1

        def halfway(ends: Ints, step: int) -> Ints:
            beside = (ends + step).clip(0, last)
            return (positions[ends] + positions[np.where(numbers[beside] == numbers[ends], beside, ends)]) // 2

        starts, stops = halfway(firsts, -call.has("-sh")), halfway(lasts, call.has("-eh"))
        stops += stops == starts
        batch = Batch(len(runs), [chromosomes.take(firsts), Numbers(starts), Numbers(stops)])
        kept = np.array([max(bounds[-2] - 1, 0), bounds[-2], last] if holds[last] else [last])
        is_live = holds[kept] & (kept >= bounds[-2])
        return batch.filter(stops - starts >= min_length), TestedRows(chromosomes.take(kept), positions[kept], is_live)

    def batches() -> Iterator[Batch]:
        condition.prepare()
        held: list[TestedRows] = []
        for new in call.stream.each(lambda b: TestedRows(b.loci.chromosomes, b.loci.positions, condition.test(b))):
            chromosomes, positions, holds = zip(*held, new, strict=True)
            batch, rest = segments(
                TestedRows(stack(chromosomes), np.concatenate(positions), np.concatenate(holds)), False
            )
            held = [rest]
            yield batch
        yield from (segments(rest, True)[0] for rest in held)

    types = [ColumnType.TEXT, ColumnType.INTEGER, ColumnType.INTEGER]
    return call.stream.derive(call.schema.with_columns(map(Column.of, SEGMENT_NAMES, types)), batches())


COMMAND = Command(
    "SEGWHERE [options] condition",
    "A segment for each run of neighbouring rows that meet the condition, from its first position to its last.",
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
