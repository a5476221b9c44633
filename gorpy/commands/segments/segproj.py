"""The SEGPROJ command, which calculates the depth of coverage by segments."""

from __future__ import annotations

import numpy as np

from gorpy.commands.call import Call
from gorpy.commands.common.segments import require_columns, stops_of
from gorpy.commands.declaration import Command
from gorpy.data.batch import Batch, Selection
from gorpy.data.column_types import ColumnType
from gorpy.data.parts import Numbers, Part, as_columns
from gorpy.data.schema import Column
from gorpy.execution.stream import Stream
from gorpy.genome.ranges import FAR
from gorpy.operators.segments import Segments, depths, in_rounds
from gorpy.plan.contract import BY_CHROMOSOME
from gorpy.plan.words import Option, Role


def segproj(call: Call) -> Stream:
    """Give each covered stretch between two segment ends, with the count or the sum of the segments over it."""
    require_columns(call, "a stop")
    schema, columns = call.schema, call.distinct_columns("-gc")
    if {1, 2} & set(columns):
        raise call.misuse("The start and the stop cannot be grouping columns.", call.word("-gc"))
    call.integer("-maxseg", 1, least=1)
    keys, flank, summed = Selection(columns), call.integer("-f", 0, least=0), call.column(["-sumcol"], schema)

    def read(batch: Batch) -> tuple[Segments, int]:
        loci, stops = batch.loci, stops_of(call, batch)
        starts = loci.positions
        if flank:
            starts = np.minimum(starts, np.maximum(starts - flank, 0))
            stops = np.maximum(stops, np.minimum(stops + flank, call.context.genome.sizes_at(loci, FAR)))
        weights = np.ones(batch.size, np.int64) if summed is None else batch.integers(summed, "value to sum")
        segments = Segments(loci.chromosomes, keys.key(batch), np.minimum(starts, stops - 1), stops, weights)
        return segments, loci.last[1] - flank - 1

    def build(level: Segments) -> Batch:
        leading: list[Part] = [level.chromosomes, Numbers(level.starts), Numbers(level.stops)]
        return Batch(level.size, [*leading, *as_columns(level.keys, keys.width), Numbers(level.weights)])

    integer = ColumnType.INTEGER if schema.is_typed else None
    # Whatever the rows were, they are plain segments now.
    start, stop = schema.columns[1].without_role(), schema.columns[2].without_role().calculated(integer)
    made = [schema.columns[0], start, stop, *schema.pick(columns), Column.of("segCount", integer)]
    shape = call.stream.derive(schema.with_columns(made), [])
    return shape.derive(shape.schema, in_rounds(shape, call.stream.each(read), depths, bool(columns), build))


COMMAND = Command(
    "SEGPROJ [options]",
    """Depth of coverage: a row for each stretch between two starts or stops, with the number of segments over it.

    Stretches that none covers are left out. An empty segment counts as the base before its stop.""",
    segproj,
    role=Role.GOR_STEP,
    options=[
        Option("-gc columns", "Work on each group apart, and sort the result."),
        Option("-sumcol column", "Sum these integers instead of counting."),
        Option("-f n", "First widen each segment by n on both sides, within its chromosome."),
        Option("-maxseg n", "Accepted; it has no effect."),
    ],
    contract=BY_CHROMOSOME,
    examples=["gor #genes# | segproj | top 4"],
)
