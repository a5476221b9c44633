"""The SEGPROJ command, which calculates the depth of coverage by segments."""

from __future__ import annotations

import numpy as np

from gorpy.commands.call import Call
from gorpy.commands.common.segments import SEGMENT_NAMES, require_columns
from gorpy.commands.declaration import Command
from gorpy.data.arrays import Ints
from gorpy.data.batch import Batch, Selection
from gorpy.data.cells import choose_cells
from gorpy.data.column_types import ColumnType
from gorpy.data.columns import Column
from gorpy.data.needs import ABSENT
from gorpy.data.numbers import NON_INTEGERS, as_integers
from gorpy.data.parts import Numbers, Part, as_columns
from gorpy.data.schema import Geometry
from gorpy.execution.stream import Stream
from gorpy.genome.footprints import IntervalShape, footprint_of, geometry_of
from gorpy.genome.ranges import FAR
from gorpy.genome.roles import with_geometry
from gorpy.kernels.text.cells import Text
from gorpy.operators.segments import Segments, depths, in_rounds
from gorpy.plan.contract import BY_CHROMOSOME
from gorpy.plan.words import Option, Role


def segproj(call: Call) -> Stream:
    """Give each covered stretch between two segment ends, with the count or the sum of the segments over it."""
    require_columns(call, "a stop")
    schema, columns = call.schema, call.distinct_columns("-gc")
    footprint = footprint_of(schema)
    has_stop = footprint.shape is not IntervalShape.VAR and footprint.column == 2
    if 1 in columns or (has_stop and 2 in columns):
        raise call.misuse("The start and the stop cannot be grouping columns.", call.word("-gc"))
    call.integer("-maxseg", 1, least=1)
    keys, flank, summed = Selection(columns), call.integer("-f", 0, least=0), call.column(["-sumcol"], schema)

    def read(batch: Batch) -> tuple[Segments, int]:
        loci, (starts, stops) = batch.loci, footprint.intervals(batch)
        frontier = int(starts[-1]) - flank - 1
        if flank:
            starts = np.minimum(starts, np.maximum(starts - flank, 0))
            stops = np.maximum(stops, np.minimum(stops + flank, call.context.genome.sizes_at(loci, FAR)))
        weights = np.ones(batch.size, np.int64) if summed is None else _summands(batch, summed)
        segments = Segments(loci.chromosomes, keys.key(batch), np.minimum(starts, stops - 1), stops, weights)
        return segments, frontier

    def build(level: Segments) -> Batch:
        leading: list[Part] = [level.chromosomes, Numbers(level.starts), Numbers(level.stops)]
        return Batch(level.size, [*leading, *as_columns(level.keys, keys.width), Numbers(level.weights)])

    integer = ColumnType.INTEGER if schema.is_typed else None
    start, stop = schema.pick([1, 2]) if has_stop else [Column.of(name, integer) for name in SEGMENT_NAMES[1:]]
    bounds = start.without_role(), stop.without_role().calculated(integer)
    made = schema.with_columns([schema.columns[0], *bounds, *schema.pick(columns), Column.of("segCount", integer)])
    # Whatever the rows were, they are segments now.
    shape = call.stream.derive(with_geometry(made, Geometry.SEGMENT) if geometry_of(schema) else made, [])
    return shape.derive(shape.schema, in_rounds(shape, call.stream.each(read), depths, bool(columns), build))


def _summands(batch: Batch, column: int) -> Ints:
    """Read the integers to sum. Blanks and gaps add nothing, as in GROUP."""
    parsed = as_integers(batch.column(column))
    if not parsed.seen & NON_INTEGERS:
        return parsed.values
    cells = choose_cells(parsed.kinds & ABSENT > 0, Text.constant(b"0", batch.size), batch.text(column))
    return batch.replaced({column: cells}).integers(column, "value to sum")


COMMAND = Command(
    "SEGPROJ [options]",
    """Depth of coverage: a row for each stretch between two starts or stops, with the number of segments over it.

    Stretches that none covers are left out. An empty segment counts as the base before its stop.""",
    segproj,
    role=Role.GOR_STEP,
    options=[
        Option("-gc columns", "Work on each group apart, and sort the result."),
        Option("-sumcol column", "Sum these integers instead of counting. Blanks and gaps add nothing."),
        Option("-f n", "First widen each segment by n on both sides, within its chromosome."),
        Option("-maxseg n", "Accepted; it has no effect."),
    ],
    contract=BY_CHROMOSOME,
    examples=["gor #genes# | segproj | top 4"],
)
