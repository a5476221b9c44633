"""The tables that the steps read and write: Parquet, TSV or CSV."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from gorpy.data.batch import Batch
from gorpy.data.schema import Schema
from gorpy.errors import DataError, ParsingError, ResourceError
from gorpy.execution.stream import Stream
from gorpy.formats.base.context import FileContext
from gorpy.formats.base.endings import ending
from gorpy.formats.base.input_file import InputFile
from gorpy.formats.base.request import ReadRequest
from gorpy.formats.base.write_request import WriteRequest
from gorpy.formats.text import reader, writer
from gorpy.kernels.text.cells import Text
from gorpy.language.scanning import as_bytes
from gorpy.storage.output import new_table
from gorpy.storage.paths import absolute, joined

TARGETS = {"tc": "transcript_cluster", "ps": "probeset"}  # the first wins
TEXT_ENDINGS = (".tsv", ".txt", ".csv")
GROUP_ROWS = 1 << 19
NOT_A_TABLE = r"\.|_(SUCCESS|metadata|common_metadata)$|_(started|committed)_\w+$"  # hidden, or a marker of Spark's


def files_in(context: FileContext, name: str) -> list[str]:
    """List the file itself, or a folder's files but for hidden ones and Spark's markers."""
    if not context.files.is_folder(name):
        return [name]
    entries = [joined(name, each) for each in context.files.names(name, name) if not re.match(NOT_A_TABLE, each)]
    for inner in filter(context.files.is_folder, entries):
        raise ResourceError(f"{name} holds the folder {inner}.", "The tables must lie side by side in one folder.")
    if not entries:
        raise ResourceError(f"The folder {name} is empty.")
    return entries


def is_parquet(file: InputFile) -> bool:
    """Say whether a file starts as Parquet does."""
    return file.read(0, 4) == b"PAR1"


def open_table(context: FileContext, name: str, path: str, kind: str = "") -> Stream:
    """Open a table as a stream. Parquet is known by its content; `kind`, .csv or .tsv, overrides a text's name."""
    file, request = InputFile(context, name, path), ReadRequest(False, first_line_is_header=True)
    if not is_parquet(file):
        return reader.open_file(context, file, kind or (".csv" if ending(name) == ".csv" else ".tsv"), request)
    from gorpy.formats.parquet import reader as parquet

    return parquet.open_table(context, name, path, request)


def find_column(schema: Schema, name: str, choices: Iterable[str]) -> tuple[str, int]:
    """Return the first of these columns that the table `name` has, and its number; or fail if it has none."""
    for choice in (choices := [*choices]):
        if (number := schema.find(choice)) is not None:
            return choice, number
    raise DataError(f"{name} has no column {' or '.join(choices)}.", schema.unknown(choices[0], None).cure)


def target_columns(kind: str | None) -> list[str]:
    """Return the names that the column of targets may have for this kind, or for any, the preferred one first."""
    if kind and kind not in (*TARGETS, *TARGETS.values()):
        raise ParsingError(f"There is no kind of target '{kind}'.", "Give tc or ps.")
    return [TARGETS.get(kind, kind)] if kind else [*TARGETS.values()]


def write_text(context: FileContext, name: str, columns: Sequence[str], batches: Iterable[Batch]) -> None:
    """Write a TSV or CSV file with no # before its header, as R and pandas expect."""
    rows = chain([Batch.of([[*map(as_bytes, columns)]])], batches)
    writer.write_table(
        context, Stream(context, Schema.of(columns, False), rows), name, absolute(name), WriteRequest(header=False)
    )


def write_parquet(name: str, columns: dict[str, type], batches: Iterable[Batch]) -> None:
    """Write a Parquet file. `columns` gives each column's type, which is int, float or str."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    from gorpy.data.arrow.buffers import number_array, text_array

    def array(batch: Batch, at: int, column: str) -> Any:
        if columns[column] is str:
            return text_array(batch.text(at), pa.string())
        return number_array((batch.integers if columns[column] is int else batch.doubles)(at, column), None)

    types = {int: pa.int64(), float: pa.float64(), str: pa.string()}
    schema = pa.schema([(column, types[kind]) for column, kind in columns.items()])
    options = {"compression": "snappy", "use_dictionary": [column for column in columns if columns[column] is str]}
    with (
        new_table(name, absolute(name), False) as output,
        pq.ParquetWriter(pa.PythonFile(output, "w"), schema, **options) as parquet,
    ):
        held: list[Any] = []
        for batch in chain.from_iterable(each.cut(GROUP_ROWS) for each in batches):
            held.append(pa.record_batch([array(batch, *each) for each in enumerate(columns)], schema))
            try:
                held[-1].validate(full=True)
            except pa.ArrowInvalid as error:
                raise DataError(f"Cannot write {name}: some name is not UTF-8 text.") from error
            if sum(map(len, held)) >= GROUP_ROWS // 2:
                parquet.write_table(pa.Table.from_batches(held))
                held = []
        if held:
            parquet.write_table(pa.Table.from_batches(held))


def named(sample: str, size: int) -> Text:
    """Return a column that has a sample's name in each of `size` rows."""
    return Text.constant(as_bytes(sample), size)
