"""A lake's rows as a stream, for printing and for GOR queries."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any

import pyarrow as pa

from gorpy.data.arrow.cells import column_of
from gorpy.data.batch import Batch
from gorpy.data.schema import Schema, clean_names
from gorpy.execution.context import Context
from gorpy.execution.stream import BATCH_ROWS, Stream, Task
from gorpy.lake.session import Lake, LakeRows
from gorpy.storage.paths import is_url


def as_stream(context: Context, rows: LakeRows) -> Stream:
    """Convert a statement's Arrow rows to a NOR stream. Tabs and line breaks in column names become spaces."""
    names = [re.sub(r"[\t\r\n]", " ", name) for name in rows.schema.names]
    pieces = (batch.slice(at, BATCH_ROWS) for batch in rows.batches for at in range(0, len(batch), BATCH_ROWS))
    return Stream(context, Schema(names, False), (partial(_batch, piece) for piece in pieces))


def _batch(rows: Any) -> Batch:
    columns = (each.cast(pa.string()) if pa.types.is_temporal(each.type) else each for each in rows.columns)
    return Batch(len(rows), [*map(column_of, columns)])


class LakeSource:
    """A lake as a source for the SQL command, which also reads databases."""

    def __init__(self, root: str) -> None:
        self._root = root

    def marker(self, number: int) -> str:
        """Return the placeholder that stands in SQL for the parameter of this number, counted from 1."""
        return f":p{number}"

    def query(self, context: Context, statement: str, parameters: Sequence[object]) -> Stream:
        """Run one query on the lake, with values for its placeholders, and return its rows as a stream."""
        settings, root = context.settings, context.path(self._root)
        if is_url(root):
            context.files.find(root)  # which refuses a bucket that the script does not name
        lake = Lake(root, project=settings.root, config=settings.config, allow_remote=settings.allows_remote)
        values = {f"p{number}": value for number, value in enumerate(parameters, 1)}
        results = context.resources.enter_context(closing(lake.results(statement, values, is_source=True)))
        stream = as_stream(context, next(results))

        def tasks() -> Iterator[Task]:
            yield from stream.tasks()
            next(results, None)

        return Stream(context, Schema(clean_names(stream.schema.names), False), tasks())
