"""NOR's two hidden columns, which some files store."""

from __future__ import annotations

from gorpy.kernels.cells import Text
from gorpy.streams.batch import Batch, Selection
from gorpy.streams.header import HIDDEN_CHROMOSOME, HIDDEN_NAMES, ColumnType, Header
from gorpy.streams.stream import Stream


def without_hidden(stream: Stream) -> Stream:
    """A NOR stream, less those columns if it was stored with them."""
    if tuple(stream.header.names[:2]) != HIDDEN_NAMES:
        return stream
    visible = range(2, len(stream.header))
    selection = Selection(visible)
    return stream.transform(stream.header.selected(visible), lambda batch: batch.select(selection), kept=0)


def with_hidden(stream: Stream) -> Stream:
    """A NOR stream as the GOR rows that stand for it."""

    def widen(batch: Batch) -> Batch:
        hidden = [Text.constant(cell, batch.size) for cell in (HIDDEN_CHROMOSOME, b"0")]
        return Batch(batch.size, [*hidden, *batch.fitted().parts], batch.origin)

    header = stream.header
    types = [ColumnType.TEXT, ColumnType.INTEGER, *header.types]
    return stream.transform(Header([*HIDDEN_NAMES, *header.names], True, types), widen, kept=0)
