"""Datasets that are stored, or held in memory."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import partial
from typing import Any

from gorpy.dialects.gmql.plan import Dataset, Sample
from gorpy.errors import DataError
from gorpy.formats.gdm import reader
from gorpy.formats.gdm.schema import SPELLINGS, Field, Layout, header_of, tab_layout
from gorpy.storage.files import Files
from gorpy.streams.batch import Batch
from gorpy.streams.context import Context
from gorpy.streams.stream import BATCH_ROWS, Stream


def stored_dataset(files: Files, name: str, path: str, layout: Layout | None = None) -> Dataset:
    """`layout` takes the place of its schema file."""
    folder = reader.open_folder(files, name, os.path.abspath(path))
    chosen = layout or reader.layout_of(files, folder)

    def make(_: object) -> list[Sample]:
        return [
            Sample(
                reader.read_metadata(files, *folder.file(entry)),
                partial(reader.read_regions, chosen, *folder.file(entry)),
                name=reader.sample_name(entry),
            )
            for entry in folder.samples()
        ]

    return Dataset(chosen.schema, [], make)


def held_dataset(samples: Mapping[str, tuple[Any, reader.Metadata]]) -> Dataset:
    """Of Arrow tables with 1-based, closed coordinates. They must all have the same columns."""
    import pyarrow as pa

    tables = [table for table, _ in samples.values()]
    names = tables[0].column_names if tables else ["chr", "start", "end"]
    for name, (table, _) in samples.items():
        if sorted(table.column_names) != sorted(names):
            raise DataError(f"The sample {name} has other columns than the first: {', '.join(table.column_names)}.")
    if not all({name.lower() for name in names} & {*spellings} for spellings in SPELLINGS[:3]):
        raise DataError(f"A sample needs the columns chr, start and end, but has: {', '.join(names)}.")

    def is_number(kind: Any) -> bool:
        return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_null(kind))

    kinds = ["DOUBLE" if all(is_number(table[name].type) for table in tables) else "STRING" for name in names]
    layout = tab_layout([*map(Field, names, kinds)])._replace(is_one_based=True)
    made = [
        Sample(metadata, partial(_held_regions, layout, name, table.select(names)), name=name)
        for name, (table, metadata) in samples.items()
    ]
    return Dataset(layout.schema, [], lambda _: made)


def _held_regions(layout: Layout, name: str, table: Any, context: Context) -> Stream:
    from gorpy.formats.parquet.cells import column_of

    def batch(start: int) -> Batch:
        rows = table.slice(start, BATCH_ROWS)
        columns = [column_of(column.combine_chunks()) for column in rows.columns]
        return Batch(len(rows), columns, lambda row: f"The sample {name}, row {start + row + 1}")

    rows = Stream(context, header_of(layout.schema), (partial(batch, at) for at in range(0, len(table), BATCH_ROWS)))
    return rows.transform(rows.header, partial(reader.as_regions, layout))
