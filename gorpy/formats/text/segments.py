"""Declare and check the rows of BED and GTF, whose third column is where a segment stops."""

from __future__ import annotations

from gorpy.data.batch import Batch
from gorpy.data.numbers import INTEGERS, as_integers
from gorpy.data.schema import Geometry, Schema
from gorpy.genome.roles import with_geometry


def segment_schema(schema: Schema) -> Schema:
    """Give the columns of a BED or GTF their roles."""
    if len(schema) < 3:
        return schema
    return with_geometry(schema, Geometry.SEGMENT, schema.find("strand"))


def with_checked_stops(batch: Batch) -> Batch:
    """Pass on a batch of GOR rows, unless one of them stops before it starts."""
    if batch.width > 2:
        stops = as_integers(batch.column(2))
        is_backward = stops.values < batch.loci.positions
        if is_backward.any():
            cure = "Columns 2 and 3 are its start and stop, also on the minus strand. NOR reads any rows."
            batch.refuse(is_backward & (stops.kinds & INTEGERS != 0), "This segment stops before it starts.", cure)
    return batch
