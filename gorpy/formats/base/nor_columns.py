"""NOR's two hidden columns, which some files store."""

from __future__ import annotations

from gorpy.data.batch import Batch, Selection
from gorpy.data.column_types import ColumnType
from gorpy.data.columns import Column
from gorpy.data.schema import HIDDEN_CHROMOSOME, HIDDEN_NAMES, Schema
from gorpy.execution.stream import Stream
from gorpy.kernels.text.cells import Text


def without_hidden(stream: Stream) -> Stream:
    """Drop the two hidden columns from a NOR stream, if it was stored with them."""
    if tuple(stream.schema.names[:2]) != HIDDEN_NAMES:
        return stream
    visible = range(2, len(stream.schema))
    selection = Selection(visible)
    return stream.transform(stream.schema.selected(visible), lambda batch: batch.select(selection), kept=0)


def with_hidden(stream: Stream, names: tuple[str, str] = HIDDEN_NAMES) -> Stream:
    """Turn a NOR stream into GOR rows, by putting the two hidden columns first."""

    def widen(batch: Batch) -> Batch:
        hidden = [Text.constant(cell, batch.size) for cell in (HIDDEN_CHROMOSOME, b"0")]
        return Batch(batch.size, [*hidden, *batch.parts], batch.origin)

    schema = stream.schema
    hidden = map(Column.of, names, (ColumnType.TEXT, ColumnType.INTEGER))
    # The columns keep their roles, since they are NOR's again once the hidden ones are taken off.
    return stream.transform(Schema([*hidden, *schema.columns], True, schema.info), widen, kept=0)
