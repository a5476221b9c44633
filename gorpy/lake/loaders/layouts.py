"""Find the fields of a source's lines, by the names in a file's header wherever it has one."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from itertools import chain
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from gorpy.errors import DataError, excerpt
from gorpy.lake.database import explained
from gorpy.lake.loaders.declaration import LEFT_OUT, LoaderInput, bad, raw_cell
from gorpy.lake.loaders.lines import lines_of, without
from gorpy.lake.presto import literal

THREAD_ROWS = 8192  # DuckDB shares out a table's batches
MAX_CELLS = 1 << 30
AGAIN = "Download it again. If it is whole, end its last line with a line break."


class SourceField(NamedTuple):
    """A column that a source reads."""

    position: int  # from 1, in a file with no header; 0 if such a file does not have it
    names: tuple[str, ...] = ()  # in a header, where only their letters and digits count
    is_optional: bool = False


class LineShape(NamedTuple):
    """The structure of one file's lines: where the fields are, how many cells there are, and what separates them."""

    positions: dict[str, int]  # of the fields that it has
    min_cells: int  # in a line
    max_cells: int
    separator: str = "\t"
    header: str = ""

    def rows(self, given: LoaderInput, name: str, lines: Any, fields: Iterable[str], query: str) -> Any:
        """Return the result of a query over `rows`, which are these lines. What it leaves out is counted."""
        given.database.register("lines", pa.Table.from_batches(lines.to_batches(THREAD_ROWS)))
        wanted = self.min_cells if self.max_cells == self.min_cells else f"at least {self.min_cells}"
        if self.min_cells < self.max_cells < MAX_CELLS:
            wanted = f"{self.min_cells} to {self.max_cells}"
        between = "spaces" if self.separator == " " else "tabs"
        problem = bad(f"does not have {wanted} columns with {between} between them", "line")
        line = "trim(line)" if self.separator == " " else "line"
        split = f"string_split({line}, {literal(self.separator)})"
        cells = f"SELECT {split} AS c, line, {literal(name + ', line ')} || number AS place FROM lines"
        surplus = f"len(c) > {self.max_cells} AND trim(array_to_string(c[{self.max_cells} + 1:], '')) <> ''"
        checked = f"SELECT CASE WHEN len(c) < {self.min_cells} OR {surplus} THEN {problem} ELSE c END AS c, place"
        named = (f"c[{self.positions.get(field, 'NULL')}] AS {raw_cell(field)}" for field in fields)
        rows = f"SELECT {', '.join(named)}, place FROM ({checked} FROM ({cells}))"
        with explained():
            table = given.database.table(f"WITH rows AS NOT MATERIALIZED ({rows}) {query}")
        if LEFT_OUT not in table.column_names:
            return table
        reasons, table = table[LEFT_OUT], table.drop_columns(LEFT_OUT)
        if reasons.null_count == len(table):
            return table
        given.left_out.update(
            {each["values"]: each["counts"] for each in reasons.drop_null().value_counts().to_pylist()}
        )
        return table.filter(reasons.is_null())


class SourceLayout(NamedTuple):
    """The fields and comments that a source expects of its files, before it has seen one."""

    fields: Mapping[str, SourceField]
    comments: tuple[str, ...] = ("#",)  # patterns for how they start. A header may look like one
    max_cells: int = MAX_CELLS  # in a line, where there is no header
    is_standard: bool = False  # the format fixes the positions, so its header may call them anything
    allows_spaces: bool = False  # between cells, in a file whose first row has no tab

    def batches(self, given: LoaderInput, query: str) -> Iterator[Any]:
        """Yield the record batches of a query over the rows of each file."""
        for name in given.files:
            shape, pieces = self._opened(name, lines_of(given, name))
            for lines in pieces:
                yield from shape.rows(given, name, lines, self.fields, query).to_batches()

    def shape_of(self, given: LoaderInput, name: str) -> LineShape:
        """Find the shape of a file's lines, by reading only its top."""
        with closing(lines_of(given, name)) as pieces:
            return self._opened(name, pieces)[0]

    def _opened(self, name: str, pieces: Iterator[Any]) -> tuple[LineShape, Iterator[Any]]:
        """Return a file's shape, and the lines that are its rows."""
        header = ""
        for lines in pieces:
            for at, line in enumerate(each.as_py() for each in lines["line"]):
                is_comment = any(re.match(comment, line) for comment in self.comments)
                if self._is_header(line):
                    header = line
                elif not is_comment:
                    shape = self._shape(name, header, line)
                    return shape, self._data_lines(name, shape, line, chain([lines[at:]], pieces))
        raise DataError(f"{name} has no rows.")

    def _is_header(self, line: str) -> bool:
        """Say whether a line is a header, which names two fields or more.

        A row or a sentence may happen to name one.
        """
        names = {*map(_plain, line.split(self._separator(line)))}
        named = [field for field in self.fields.values() if names & {*map(_plain, field.names)}]
        is_sentence = line.startswith("#") and "\t" not in line
        return len(named) >= 2 and not is_sentence

    def _separator(self, line: str) -> str:
        return " " if self.allows_spaces and "\t" not in line else "\t"

    def _shape(self, name: str, header: str, first_row: str) -> LineShape:
        separator = self._separator(first_row)
        usual = {key: field.position for key, field in self.fields.items() if field.position}
        required = [key for key, field in self.fields.items() if not field.is_optional]
        if not header:
            if missing := [self.fields[key].names[0] for key in required if key not in usual]:
                problem = f"{name} starts with '{excerpt(first_row, 60)}', which is not the header of this source."
                raise DataError(problem, f"Its first line must name, with tabs between them: {', '.join(missing)}")
            return LineShape(usual, max(usual[key] for key in required), self.max_cells, separator)
        names = header.rstrip().split(separator)
        positions = self._named_positions(name, names)
        if self.is_standard and positions.items() <= usual.items():
            return LineShape(usual, max(usual[key] for key in required), MAX_CELLS, separator, header)
        if missing := [self.fields[key].names[0] for key in required if key not in positions]:
            raise DataError(f"{name} has no column {', '.join(missing)}.", f"Its header is: {excerpt(header)}")
        min_cells = max(positions[key] for key in required)
        return LineShape(positions, min_cells, len(header.split(separator)), separator, header)

    def _named_positions(self, name: str, names: list[str]) -> dict[str, int]:
        positions, plain = {}, [*map(_plain, names)]
        for key, field in self.fields.items():
            if spelling := next((each for each in field.names if _plain(each) in plain), None):
                if plain.count(_plain(spelling)) > 1:
                    raise DataError(f"{name} has more than one column {spelling}.", "Rename or remove the others.")
                positions[key] = plain.index(_plain(spelling)) + 1
        return positions

    def _data_lines(self, name: str, shape: LineShape, first_row: str, pieces: Iterator[Any]) -> Iterator[Any]:
        """Leave out the comments, and the header where files that were joined repeat it."""
        width = len(first_row.rstrip().split(shape.separator))
        skipped = "^(" + "|".join([*self.comments, rf"\Q{shape.header}\E$"]) + ")"
        for lines in pieces:
            is_skipped = pc.match_substring_regex(lines["line"], skipped)
            for comment in lines.filter(is_skipped).to_pylist():
                if comment["line"] != shape.header and self._is_header(comment["line"]):
                    raise DataError(f"{name}, line {comment['number']}: another header starts here.", "Split the file.")
            rows = without(lines, is_skipped)
            if len(rows):
                yield rows
                last = rows[-1:].to_pylist()[0]
                is_short = len(last["line"].split(shape.separator)) < width and (
                    shape.header or self.max_cells == MAX_CELLS
                )
                if is_short and last["is_unended"]:
                    raise DataError(f"{name}, line {last['number']}: the file seems to be cut short here.", AGAIN)


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())
