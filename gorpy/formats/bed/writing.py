"""Turn reads and variants into the segments that they cover, to be written as BED."""

from __future__ import annotations

from gorpy.data.batch import Batch, Selection
from gorpy.data.columns import Column, ColumnRole
from gorpy.data.parts import Numbers
from gorpy.data.schema import Geometry
from gorpy.errors import DataError
from gorpy.execution.stream import Stream
from gorpy.genome.footprints import IntervalShape, footprint_of, geometry_of
from gorpy.genome.roles import with_geometry


def as_segments(stream: Stream, name: str) -> Stream:
    """Give rows a start, counted from 0, and a stop as their second and third columns. Segments stay as they are."""
    schema = stream.schema
    if len(schema) < 3 or geometry_of(schema) in (None, Geometry.SEGMENT):
        return stream
    if not schema.genomic:
        if schema.columns[1].role is ColumnRole.START and schema.columns[2].role is not None:
            problem = f"Cannot write {name}: {schema.names[1]} counts from 1, but a BED's start counts from 0."
            raise DataError(problem, "Write the rows from GOR, and not from NOR. They are then converted.")
        return stream
    footprint = footprint_of(schema)
    if footprint.shape is IntervalShape.SEG:
        return stream
    stop = None if footprint.shape is IntervalShape.VAR else footprint.column
    rest = [column for column in range(2, len(schema)) if column != stop]
    selection = Selection([0, len(schema), len(schema) + 1, *rest])

    def work(batch: Batch) -> Batch:
        starts, stops = footprint.intervals(batch)
        wider = batch.fitted().append(Numbers(starts.clip(0)), Numbers(stops))
        return wider.select(selection)

    made = schema.rebuilt([schema.columns[0], *map(Column.of, ("chromStart", "chromEnd")), *schema.pick(rest)])
    return stream.transform(with_geometry(made, Geometry.SEGMENT), work, kept=1)
