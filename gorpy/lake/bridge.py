"""A lake's rows as a stream, for printing and for GOR queries."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

import pyarrow as pa

from gorpy.data.arrow.cells import column_of
from gorpy.data.arrow.types import declared_type, typed_schema
from gorpy.data.batch import Batch
from gorpy.execution.stream import BATCH_ROWS, Stream
from gorpy.formats.base.context import FileContext


def as_stream(context: FileContext, schema: Any, batches: Iterable[Any]) -> Stream:
    """Convert a statement's Arrow rows to a NOR stream. Tabs and line breaks in column names become spaces."""
    columns = typed_schema(schema.names, map(declared_type, schema.types), genomic=False)
    pieces = (batch.slice(at, BATCH_ROWS) for batch in batches for at in range(0, len(batch), BATCH_ROWS))
    return Stream(context, columns, (partial(_batch, piece) for piece in pieces))


def _batch(rows: Any) -> Batch:
    columns = (each.cast(pa.string()) if pa.types.is_temporal(each.type) else each for each in rows.columns)
    return Batch(len(rows), [*map(column_of, columns)])
