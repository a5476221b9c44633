"""The lines of a source's files, in batches that DuckDB turns into rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gorpy.errors import DataError
from gorpy.formats.files import InputFile
from gorpy.formats.text.chunks import pipe_reader, reader_of, whole_lines
from gorpy.formats.text.top import without_mark
from gorpy.lake.catalog import Columns
from gorpy.lake.database import Database, explained
from gorpy.lake.loaders.declaration import Input, bad
from gorpy.lake.presto import literal
from gorpy.lake.scanning import typed
from gorpy.storage.paths import absolute
from gorpy.streams.arrow import number_array

CHUNK_BYTES = 16 << 20
HELD_MEMORY = "1GB"
THREAD_ROWS = 8192  # DuckDB shares out a table's batches

Rules = dict[str, tuple[str, str]]  # each column's type, and its expression


def chunks_of(given: Input, name: str) -> Iterator[tuple[int, bytes]]:
    """Whole lines without carriage returns, and the number of the first. A file may be gzipped."""
    first = 1
    with given.context.scope():
        read = pipe_reader(name, reader_of(InputFile(given.context, name, absolute(name))))
        for chunk in filter(None, without_mark(name, whole_lines(name, read, CHUNK_BYTES))[1]):
            try:
                chunk.isascii() or chunk.decode()
            except UnicodeDecodeError as error:
                line = first + chunk.count(b"\n", 0, error.start)
                raise DataError(f"{name}, line {line} is not UTF-8 text.", "Save the file as UTF-8.") from error
            yield first, chunk.replace(b"\r\n", b"\n")
            first += chunk.count(b"\n")


def lines_of(given: Input, name: str, comments: tuple[str, ...] = ()) -> Iterator[Any]:
    """Arrow tables of `number` and `line`, without the blank ones."""
    for first, chunk in chunks_of(given, name):
        offsets = pa.py_buffer(np.array([0, len(chunk) - 1], np.int32))
        whole = pa.Array.from_buffers(pa.string(), 1, [None, offsets, pa.py_buffer(chunk)])
        lines = pc.split_pattern(whole, "\n").values
        table = pa.table({"number": number_array(np.arange(first, first + len(lines)), None), "line": lines})
        table = table.filter(pc.invert(pc.match_substring_regex(lines, "^(" + "|".join([r"\s*$", *comments]) + ")")))
        if len(table):
            yield table


class Layout(NamedTuple):
    least: int  # cells
    most: int = 1 << 30
    has_header: bool = False
    comments: tuple[str, ...] = ()  # patterns for how they start
    separator: str = "\t"

    def rows(self, database: Database, name: str, lines: Any, query: str) -> Any:
        """The result of a query over `rows`, which are these lines."""
        database.register("lines", pa.Table.from_batches(lines.to_batches(THREAD_ROWS)))
        wanted = f"{'' if self.most == self.least else 'at least '}{self.least}"
        problem = f"does not have {wanted} columns with {'spaces' if self.separator == ' ' else 'tabs'} between them"
        cells = (
            f"SELECT string_split(line, {literal(self.separator)}) AS c, line, {literal(name + ', line ')} || number"
        )
        surplus = f"len(c) > {self.most} AND array_to_string(c[{self.most} + 1:], '') <> ''"
        checked = f"CASE WHEN len(c) < {self.least} OR {surplus} THEN {bad(problem, 'line')} ELSE c END"
        with explained():
            rows = f"SELECT {checked} AS c, place FROM ({cells} AS place FROM lines)"
            return database.table(f"WITH rows AS NOT MATERIALIZED ({rows}) {query}")

    def batches(self, given: Input, query_for: Callable[[list[str]], str]) -> Iterator[Any]:
        """`query_for` is given each file's header. A first line that is a good row is not taken for one."""
        for name in given.files:
            pieces = lines_of(given, name, self.comments)
            if (first := next(pieces, None)) is None:
                raise DataError(f"{name} has no rows.")
            header: list[str] = []
            try:
                if self.has_header:
                    self.rows(given.database, name, first[:1], query_for(header))
            except DataError:
                header, first = [each.strip(' "') for each in first["line"][0].as_py().split(self.separator)], first[1:]
            query, pieces = query_for(header), filter(len, chain([first], pieces))
            if (first := next(pieces, None)) is None:
                raise DataError(f"{name} has one line, which is a header or not of this source.")
            for lines in chain([first], pieces):
                yield from self.rows(given.database, name, lines, query).to_batches()


def select(rules: Rules, source: str = "rows") -> str:
    return f"SELECT {typed(columns_of(rules), [rule for _, rule in rules.values()])} FROM {source}"


def columns_of(rules: Rules) -> Columns:
    return {name: kind for name, (kind, _) in rules.items()}


def across_all(given: Input, batches: Iterable[Any], query: str) -> Iterator[Any]:
    """The result of a query over `held`, which is all these rows. They go to disk beyond HELD_MEMORY."""
    given.database.execute(f"SET memory_limit = '{HELD_MEMORY}'")
    statement = "CREATE TABLE held AS"
    for batch in batches:
        given.database.register("batch", pa.Table.from_batches([batch]))
        given.database.execute(f"{statement} FROM batch")
        statement = "INSERT INTO held"
    if statement.startswith("INSERT"):
        yield from given.database.stream(query).batches
