"""How a source is declared, and the pieces of DuckDB's SQL that its rules are written in.

In that SQL, a line's cells are the list `c`, and `place` says where the line is.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from gorpy.lake.catalog import Columns
from gorpy.lake.database import Database
from gorpy.lake.presto import literal
from gorpy.streams.context import Context

Options = Mapping[str, Any]
REQUIRED: Any = ...
TEXT, INTEGER = "VARCHAR", "INTEGER"


class Input(NamedTuple):
    context: Context
    database: Database
    files: list[str]
    options: Options


class Loaded(NamedTuple):
    columns: Columns
    partition: str  # the last column; or empty
    batches: Iterable[Any]  # Arrow's, with those columns and types


class Source(NamedTuple):
    meaning: str
    load: Callable[[Input], Loaded]
    options: Options = MappingProxyType({})  # those that it takes, with their defaults


def bad(problem: str, value: str = "") -> str:
    """An error for this line. `value` is an expression, which is shown before the problem."""
    shown = f"'''' || left(coalesce({value}, ''), 100) || ''' ' || " if value else ""
    return f"error('<<' || place || ': ' || {shown}{literal(problem)} || '>>')"


def cell(number: int) -> str:
    """From 1, without spaces and quotes around it."""
    return f"trim(c[{number}], ' \"')"


def matching(value: str, pattern: str, what: str) -> str:
    """The value, if all of it fits the pattern."""
    test = f"regexp_full_match({value}, {literal(pattern)})"
    return f"CASE WHEN {test} THEN {value} ELSE {bad(f'is not {what}', value)} END"


def whole(value: str, what: str = "an integer", pattern: str = r"\d{1,10}", kind: str = "INTEGER") -> str:
    return number(matching(value, pattern, what), what, kind, value)


def number(value: str, what: str = "a number", kind: str = "DOUBLE", shown: str = "") -> str:
    return f"coalesce(TRY_CAST({value} AS {kind}), {bad(f'is not {what}', shown or value)})"


def unless(value: str, gaps: str, result: str) -> str:
    """NULL if the value is empty, or one of some words."""
    return f"CASE WHEN {value} NOT IN ({', '.join(map(literal, ['', *gaps.split()]))}) THEN {result} END"


def identifier(value: str) -> str:
    return f"lower({matching(value, '.+', 'an id')})"


def items(value: str, separator: str) -> str:
    """A list, of which - and the empty text have no items."""
    pieces = f"list_transform(string_split(coalesce({value}, ''), {literal(separator)}), lambda x: trim(x))"
    return f"list_filter({pieces}, lambda x: x NOT IN ('', '-'))"


def id_type(value: str) -> str:
    """As UniProt's cross-references are called."""
    names = {"uniprotkb": "uniprotac", "uniprot": "uniprotac", "entrez gene/locuslink": "geneid"}
    names["entrezgene/locuslink"] = "geneid"
    cases = " ".join(f"WHEN {literal(name)} THEN {literal(ours)}" for name, ours in names.items())
    return f"CASE lower({value}) {cases} ELSE lower({value}) END"
