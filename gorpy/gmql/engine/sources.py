"""Datasets that are stored, or held in memory."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import partial
from typing import Any

from gorpy.commands.context import QueryContext
from gorpy.data.batch import Batch
from gorpy.errors import DataError, ParsingError
from gorpy.execution.seeker import ALL_COLUMNS
from gorpy.execution.stream import BATCH_ROWS, Stream
from gorpy.formats.gdm.folder import Metadata, check_layout, layout_of, open_folder, read_metadata, samples_in
from gorpy.formats.gdm.reader import as_regions, read_regions
from gorpy.formats.gdm.schema import SPELLINGS, RegionField, RegionLayout, tab_layout, table_schema
from gorpy.gmql.engine.plan import DatasetNode, LazySample
from gorpy.storage.files import Files


def stored_dataset(files: Files, name: str, path: str, layout: RegionLayout | None = None) -> DatasetNode:
    """Give the dataset in a folder. `layout` takes the place of its schema file.

    Its samples are listed when it runs, which for a plan in Python may be long after this call.
    """
    path = os.path.abspath(path)
    found = open_folder(files, name, path)
    chosen = layout or layout_of(files, found)

    def make(_: object) -> list[LazySample]:
        folder = open_folder(files, name, path)
        samples = samples_in(files, folder)
        if not layout:
            check_layout(files, folder, chosen)
        return [
            LazySample(read_metadata(files, each.metadata), partial(read_regions, chosen, each.regions), name=each.name)
            for each in samples
        ]

    return DatasetNode(chosen.schema, [], make)


def in_memory_dataset(samples: Mapping[str, tuple[Any, Metadata]], coordinate_system: str | None = None) -> DatasetNode:
    """Give the dataset of some Arrow tables, which must all have the same columns."""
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
    layout = tab_layout([*map(RegionField, names, kinds)])
    chromosome, start = (names[at] for at in layout.columns[:2] if at is not None)
    layout = layout._replace(is_one_based=_is_one_based(chromosome, start, coordinate_system))
    made = [
        LazySample(metadata, partial(_in_memory_regions, layout, name, table.select(names)), name=name)
        for name, (table, metadata) in samples.items()
    ]
    return DatasetNode(layout.schema, [], lambda _: made)


def _is_one_based(chromosome: str, start: str, coordinate_system: str | None) -> bool:
    """Tell from the names of a frame's columns how it counts, unless the user has said it."""
    if coordinate_system is not None:
        if coordinate_system not in ("0-based", "1-based"):
            raise ParsingError(f"There is no coordinate system '{coordinate_system}'.", "Give '0-based' or '1-based'.")
        return coordinate_system == "1-based"
    if start.lower() != "start":  # left is GMQL's name and chromStart is BED's
        return False
    if chromosome.lower() in ("chrom", "chromosome"):
        problem = f"The columns {chromosome} and {start} are 0-based in bioframe, PyRanges and GOR, but 1-based in R."
        raise DataError(problem, "Say which these are: coordinate_system='0-based' or '1-based'.")
    return True


def _in_memory_regions(layout: RegionLayout, name: str, table: Any, context: QueryContext) -> Stream:
    from gorpy.data.arrow.cells import column_of

    def batch(start: int) -> Batch:
        rows = table.slice(start, BATCH_ROWS)
        columns = [column_of(column.combine_chunks()) for column in rows.columns]
        return Batch(len(rows), columns, lambda row: f"The sample {name}, row {start + row + 1}")

    rows = Stream(context, table_schema(layout.schema), (partial(batch, at) for at in range(0, len(table), BATCH_ROWS)))
    return rows.transform(rows.schema, partial(as_regions, layout), ALL_COLUMNS)
