"""The lines of a source's files, in batches that DuckDB turns into rows."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gorpy.data.arrow.buffers import number_array
from gorpy.errors import DataError
from gorpy.formats.base.endings import ending
from gorpy.formats.base.input_file import InputFile
from gorpy.formats.bgzf.blocks import check_end, is_bgzf
from gorpy.formats.text.chunks import from_csv, pipe_reader, reader_of, whole_lines
from gorpy.formats.text.top import strip_byte_order_mark
from gorpy.lake.catalog import Columns
from gorpy.lake.loaders.declaration import LoaderInput, left_out
from gorpy.lake.presto import quoted
from gorpy.lake.scanning import typed
from gorpy.storage.paths import absolute

CHUNK_BYTES = 16 << 20
MEMORY_LIMIT = "1GB"

Rules = dict[str, tuple[str, str]]  # each column's type, and its expression


class LineChunk(NamedTuple):
    """Whole lines of a file, each of which ends in a line feed alone."""

    first_line: int
    text: bytes
    is_unended: bool  # it is the file's last line, which had no line end


def chunks_of(given: LoaderInput, name: str) -> Iterator[LineChunk]:
    """Read a text file, which may be gzipped. The commas of a .csv become tabs."""
    first, is_unended = 1, False

    def read(count: int) -> bytes:
        nonlocal is_unended
        content = unpacked(count)
        is_unended = not content  # whole_lines gives a chunk after the end only for a line that was not ended
        return content

    with given.context.scope():
        file = InputFile(given.context, name, absolute(name))
        if is_bgzf(file):
            check_end(file)
        unpacked = pipe_reader(name, reader_of(file))
        chunks = strip_byte_order_mark(name, whole_lines(name, read, CHUNK_BYTES))[1]
        for chunk in filter(None, from_csv(name, chunks) if ending(name) == ".csv" else chunks):
            try:
                if not chunk.isascii():
                    chunk.decode()
            except UnicodeDecodeError as error:
                line = first + chunk.count(b"\n", 0, error.start)
                raise DataError(f"{name}, line {line} is not UTF-8 text.", "Save the file as UTF-8.") from error
            yield LineChunk(first, chunk.replace(b"\r\n", b"\n"), is_unended)
            first += chunk.count(b"\n")


def lines_of(given: LoaderInput, name: str) -> Generator[Any, None, None]:
    """Yield Arrow tables of the lines that are not blank: `number`, `line` and `is_unended`."""
    for first, chunk, is_unended in chunks_of(given, name):
        offsets = pa.py_buffer(np.array([0, len(chunk) - 1], np.int32))
        whole = pa.Array.from_buffers(pa.string(), 1, [None, offsets, pa.py_buffer(chunk)])
        lines = pc.split_pattern(whole, "\n").values
        numbers = number_array(np.arange(first, first + len(lines)), None)
        marks = number_array(np.full(len(lines), is_unended, np.int8), None)
        table = pa.table({"number": numbers, "line": lines, "is_unended": marks})
        is_blank = pc.or_(pc.ascii_is_space(lines), pc.invert(pc.binary_length(lines).cast(pa.bool_())))
        if len(table := without(table, is_blank)):
            yield table


def without(table: Any, is_dropped: Any) -> Any:
    """Drop some rows of an Arrow table. Most often there are none, and then nothing is copied."""
    return table.filter(pc.invert(is_dropped)) if pc.any(is_dropped).as_py() else table


def select(rules: Rules, source: str = "rows", reasons: Mapping[str, str] | None = None) -> str:
    """Write the query of these rules. `reasons` for leaving a row out may name its columns and its cells."""
    values = typed(columns_of(rules), [rule for _, rule in rules.values()])
    if not reasons:
        return f"SELECT {values} FROM {source}"
    return f"SELECT {', '.join(map(quoted, rules))}, {left_out(reasons)} FROM (SELECT {values}, * FROM {source})"


def columns_of(rules: Rules) -> Columns:
    """Return the name and the type of each column that these rules make."""
    return {name: kind for name, (kind, _) in rules.items()}


def query_all_rows(given: LoaderInput, batches: Iterable[Any], query: str) -> Iterator[Any]:
    """Collect all the batches in the table `held`, and yield the batches of a query over that.

    The rows go to disk beyond MEMORY_LIMIT.
    """
    given.database.execute(f"SET memory_limit = '{MEMORY_LIMIT}'")
    statement = "CREATE TABLE held AS"
    for batch in batches:
        given.database.register("batch", pa.Table.from_batches([batch]))
        given.database.execute(f"{statement} FROM batch")
        statement = "INSERT INTO held"
    if statement.startswith("INSERT"):
        yield from given.database.stream(query).batches
