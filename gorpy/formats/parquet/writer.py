"""Write a Parquet file. The rows wait until all have been seen, so that each column's type fits them all."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gorpy.data.arrow.buffers import text_array
from gorpy.data.arrow.lossless import Needs, array_of, examined
from gorpy.data.batch import Batch
from gorpy.data.numbers import as_doubles, as_integers
from gorpy.errors import DataError
from gorpy.execution.coalescing import coalesce
from gorpy.execution.spilling import Spool
from gorpy.execution.stream import Stream, Task
from gorpy.formats.base.context import FileContext
from gorpy.formats.base.output_file import table_file
from gorpy.formats.base.request import WriteRequest
from gorpy.formats.text.readback import check_chromosomes, check_line_ends
from gorpy.kernels.text.building import side_by_side

GROUP_BYTES = 16 << 20  # a seek reads a whole row group
FULL_BYTES = 256 << 10


def write_table(context: FileContext, stream: Stream, name: str, path: str, request: WriteRequest) -> None:
    """Write a stream as one Parquet file, giving each column the narrowest type that holds all its cells."""
    schema, spool = stream.schema, Spool(context)
    needs = [*map(Needs, request.min_needs)] or [Needs(0)] * len(schema)
    if not schema.names:
        raise DataError(f"Cannot write {name}: the rows have no columns.")
    if schema.genomic:
        needs[0] = Needs.TEXT

    def with_needs(batch: Batch) -> tuple[Batch, list[Needs]]:
        batch = batch.fitted()
        if schema.genomic:  # the parts of a folder are merged as lines of text
            check_chromosomes(name, batch)
            check_line_ends(name, batch, side_by_side([batch.text(batch.width - 1)]))
        return batch, [
            Needs.TEXT if Needs.TEXT in known or schema.is_declared_text(at) else examined(batch.column(at))[0]
            for at, known in enumerate(needs)
        ]

    for batch, found in coalesce(stream, with_needs, FULL_BYTES):
        needs = [known | more for known, more in zip(needs, found, strict=True)]
        spool.add(batch, np.empty(0, np.int64))
    arrow_schema = pa.schema([(each, _type(need, request)) for each, need in zip(schema.names, needs, strict=True)])
    tables = (partial(_table, name, arrow_schema, task) for task in spool.replay(lambda batch, _: batch))
    options = {"compression": "zstd", "compression_level": max(request.level, 1), "write_page_checksum": True}
    options |= {"dictionary_pagesize_limit": 1 << 16, "store_schema": False}
    with (
        table_file(context, name, path, request) as output,
        pq.ParquetWriter(pa.PythonFile(output, "w"), arrow_schema, **options) as writer,
    ):
        held: list[Any] = []
        for table in context.workers.run(tables):
            held.append(table)
            if sum(each.nbytes for each in held) >= GROUP_BYTES:
                writer.write_table(pa.concat_tables(held))
                held = []
        if held:
            writer.write_table(pa.concat_tables(held))


def _type(needs: Needs, request: WriteRequest) -> Any:
    """Choose a column's Arrow type. NA is not a null by default, since that would come back as an empty cell."""
    only_as_text = Needs.TEXT in needs or needs == Needs.GAPS
    would_change = needs.is_text or Needs.GAPS in needs
    if only_as_text or (would_change and not request.is_for_sql):
        return pa.string()
    return pa.float64() if Needs.DOUBLE in needs else pa.int64() if Needs.LONG in needs else pa.int32()


def _table(name: str, schema: Any, task: Task) -> Any:
    batch, arrays = task(), []
    for column, field in enumerate(schema):
        if field.type == pa.string():
            arrays.append(text_array(batch.text(column), pa.string()))
        else:
            reading = (as_doubles if field.type == pa.float64() else as_integers)(batch.column(column))
            arrays.append(array_of(reading, field.type))
        try:
            arrays[-1].validate(full=True)
        except pa.ArrowInvalid as error:
            raise DataError(f"Cannot write {name}: the column {field.name} holds text that is not UTF-8.") from error
    return pa.Table.from_arrays(arrays, schema=schema)
