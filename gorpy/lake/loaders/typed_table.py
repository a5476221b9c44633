"""Any table whose first line has its names, and whose second has their types."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import pyarrow as pa

from gorpy.errors import DataError, excerpt
from gorpy.lake.loaders.declaration import (
    INTEGER,
    TEXT,
    Loaded,
    LoaderInput,
    LoaderSource,
    cell,
    integer,
    number,
    raw_cell,
    unless,
)
from gorpy.lake.loaders.layouts import LineShape
from gorpy.lake.loaders.lines import Rules, columns_of, lines_of, select

TYPES: dict[str, tuple[str, Callable[[str], str]]] = {
    "varchar": (TEXT, lambda value: value),
    "int": (INTEGER, lambda value: unless(value, "NA", integer(value, pattern=r"[-+]?\d+"))),
    "double": ("DOUBLE", lambda value: unless(value, "NA", number(value))),
}


def typed_table(given: LoaderInput) -> Loaded:
    """Load files that have the same columns, in any order."""

    def batches() -> Iterator[Any]:
        for at, name in enumerate(given.files):
            own, pieces = _opened(given, name) if at else (rules, first)
            if columns_of(own) != columns_of(rules):
                raise DataError(f"{name} has other names or types than {given.files[0]}.")
            shape = LineShape({column: position for position, column in enumerate(own, 1)}, len(own), len(own))
            query = select({column: own[column] for column in rules})
            for lines in filter(len, pieces):
                yield from shape.rows(given, name, lines, own, query).to_batches()

    rules, first = _opened(given, given.files[0])
    return Loaded(columns_of(rules), "", batches())


def _opened(given: LoaderInput, name: str) -> tuple[Rules, Iterator[Any]]:
    pieces, top = lines_of(given, name), None
    for piece in pieces:
        top = piece if top is None else pa.concat_tables([top, piece])
        if len(top) >= 2:
            return _rules(name, top[:2].to_pylist()), chain([top[2:]], pieces)
    raise DataError(f"{name} must start with a row of names and a row of types.")


def _rules(name: str, top: list[dict[str, Any]]) -> Rules:
    names, kinds = ([each.strip(' "') for each in row["line"].rstrip().lower().split("\t")] for row in top)
    rules: Rules = {}
    for column, kind in zip(names, [*kinds, *[""] * len(names)], strict=False):
        if not re.fullmatch(r"[a-z_][a-z0-9_]*", column) or column in rules:
            cure = "Names have only letters, digits and _, differ, and stand in the first line with tabs between them."
            raise DataError(f"{name}, line {top[0]['number']}: '{excerpt(column)}' cannot be a column's name.", cure)
        if kind.removeprefix("[]") not in TYPES:
            cure = "The types are varchar, int and double, each with [] before it for a list."
            raise DataError(f"{name}, line {top[1]['number']}: '{excerpt(kind)}' is not a type for {column}.", cure)
        own, rule = TYPES[kind.removeprefix("[]")]
        if kind.startswith("[]"):
            rules[column] = f"ARRAY({own})", f"list_transform({_list(column, own)}, lambda x: {rule('trim(x)')})"
        else:
            rules[column] = own, rule(_text(column) if own == TEXT else cell(column))
    return rules


def _text(column: str) -> str:
    """Write a cell's text, without the quotes that R or a spreadsheet has put around all of it."""
    text = raw_cell(column)
    is_quoted = f"""starts_with({text}, '"') AND regexp_full_match({text}, '"([^"]|"")*"')"""
    return f"""CASE WHEN {is_quoted} THEN replace({text}[2:-2], '""', '"') ELSE {text} END"""


def _list(column: str, kind: str) -> str:
    """Write a cell's items. An empty one keeps its place, unless it is the last, as in BED's lists."""
    text = f"regexp_replace(trim({_text(column)}), ',$', '')"
    return f"coalesce({unless(text, '' if kind == TEXT else '-', f'string_split({text}, chr(44))')}, [])"


SOURCES = {"table": LoaderSource("any TSV with a row of names and a row of types", typed_table)}
