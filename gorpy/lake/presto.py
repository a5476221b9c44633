"""Presto's SQL: parsed by sqlglot, and written for DuckDB so that it gives Presto's answers."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, NamedTuple

from sqlglot import Dialect, ErrorLevel, TokenType, exp
from sqlglot.errors import ParseError, SqlglotError

from gorpy.errors import ParsingError, Place
from gorpy.lake.macros import FUNCTIONS, MACROS

PRESTO = Dialect.get_or_raise("presto")
PREFIX = "presto_"
MOST_CHARACTERS = 16 << 20
MOST_NODES = 2_000_000  # once the macros, which repeat their arguments, are put in
# Statements that refresh Hive's list of partitions. Here the folders are listed for each query.
NEEDLESS = r"(?is)MSCK\s+REPAIR\s+TABLE\b.*|CALL\s+(\w+\.)?system\.sync_partition_metadata\b.*"

logging.getLogger("sqlglot").addHandler(logging.NullHandler())  # what it cannot parse becomes an error here


class Statement(NamedTuple):
    text: str
    tree: Any  # None, if there is nothing to do
    after_as: str  # the text after its first AS, which is a view's query


def parse(script: str) -> list[Statement]:
    if len(script) > MOST_CHARACTERS:
        raise ParsingError(f"The SQL is longer than {MOST_CHARACTERS >> 20} MB.")
    statements: list[list[Any]] = [[]]
    with _explained(script):
        for token in PRESTO.tokenize(script):
            statements.append([]) if token.token_type is TokenType.SEMICOLON else statements[-1].append(token)
        return [_statement(script, tokens) for tokens in statements if tokens]


def _statement(script: str, tokens: list[Any]) -> Statement:
    text = script[tokens[0].start : tokens[-1].end + 1]
    if re.fullmatch(NEEDLESS, text):
        return Statement(text, None, "")
    # Under another name, sqlglot leaves these functions and their arguments as they are.
    for token, following in pairwise(tokens):
        is_word = token.end - token.start + 1 == len(token.text)
        if is_word and following.token_type is TokenType.L_PAREN and token.text.lower() in FUNCTIONS:
            token.token_type, token.text = TokenType.VAR, PREFIX + token.text.lower()
    (tree,) = PRESTO.parser().parse(tokens, script)
    assert tree
    for name in tree.find_all(exp.Identifier):  # it was a table with a list of columns
        if name.name.removeprefix(PREFIX) in FUNCTIONS and not script.startswith(PREFIX, name.meta.get("start", 0)):
            name.set("this", name.name.removeprefix(PREFIX))
    first_as = next((token.end + 1 for token in tokens if token.token_type is TokenType.ALIAS), 0)
    return Statement(text, tree, script[first_as : tokens[-1].end + 1].strip())


@contextmanager
def _explained(script: str) -> Iterator[None]:
    try:
        yield
    except SqlglotError as error:
        found = error.errors[0] if isinstance(error, ParseError) and error.errors else {}
        if not found.get("line"):
            raise ParsingError(f"Cannot run this SQL: {str(error).splitlines()[0].rstrip('.')}.") from error
        line, stop = [*script.splitlines(), ""][found["line"] - 1], found["col"]
        problem = re.sub(r" but got <Token.*| for <class.*", "", found["description"], flags=re.DOTALL).rstrip(".")
        place = Place(line, max(stop - len(found["highlight"]), 0), stop)
        raise ParsingError(f"Line {found['line']} is not Presto's SQL: {problem}.", "", place) from error


def for_duckdb(tree: Any) -> tuple[str, dict[str, str]]:
    """The query, and the macros that it needs. The tree is changed."""
    sizes: dict[int, int] = {}
    for node in reversed([*tree.walk()]):  # children before their parents
        size = 1 + sum(sizes.pop(id(child), 1) for child in node.iter_expressions())
        if (new := _rewritten(node)) is not node:
            node.replace(new)
        sizes[id(new)] = size * (4 if isinstance(new, exp.Anonymous) and new.name.startswith(PREFIX) else 1)
        if sizes[id(new)] > MOST_NODES:
            raise ParsingError("An expression is nested too deep.", "Compute its parts in a subquery.")
    names = {node.name.removeprefix(PREFIX) for node in tree.find_all(exp.Anonymous) if node.name.startswith(PREFIX)}
    with _explained(""):
        text = tree.sql("duckdb", unsupported_level=ErrorLevel.RAISE, comments=False, copy=False)
    return text, {PREFIX + name: MACROS[name] for name in names & MACROS.keys()}


def _macro(name: str, *arguments: Any) -> Any:
    return exp.Anonymous(this=PREFIX + name, expressions=[each for each in arguments if each is not None])


def _rewritten(node: Any) -> Any:
    if isinstance(node, exp.Div) and not (node.expression.is_number and node.expression.to_py()):
        return _macro("divide", node.this, node.expression)
    if isinstance(node, exp.Substring):
        return _macro("substr", node.this, node.args.get("start"), node.args.get("length"))
    if isinstance(node, exp.Bracket) and not node.args.get("safe") and len(node.expressions) == 1:
        return _macro("subscript", node.this, node.expressions[0])
    if isinstance(node, exp.DateDiff):
        unit = exp.Literal.string(node.text("unit"))
        return exp.Anonymous(this="date_sub", expressions=[unit, node.expression, node.this])  # whole units
    if isinstance(node, exp.Cast) and (isinstance(node.this, exp.Null) or node.this.is_int):
        return node
    if isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.INTEGER_TYPES):
        return type(node)(this=_macro("whole", node.this), to=node.to)
    if isinstance(node, exp.Cast) and node.to.is_type("varchar") and node.to.expressions:
        return exp.Left(this=exp.cast(node.this, "varchar"), expression=node.to.expressions[0].this)
    if isinstance(node, exp.Unnest) and len(node.expressions) > 1 and not node.args.get("offset"):
        columns = [exp.Anonymous(this="unnest", expressions=[each]) for each in node.expressions]
        return exp.Subquery(this=exp.Select(expressions=columns), alias=node.args.get("alias"))
    return node


def duckdb_type(presto: str) -> str:
    with _explained(presto):
        return exp.DataType.build(presto, dialect=PRESTO).sql("duckdb")


def presto_type(duckdb: str) -> str:
    """The nearest that a file can hold."""
    nearest = {"INT128": "BIGINT", "UTINYINT": "SMALLINT", "USMALLINT": "INT", "UINT": "BIGINT", "UBIGINT": "BIGINT"}
    nearest |= {"NULL": "VARCHAR", "JSON": "VARCHAR", "UUID": "VARCHAR", "TIMESTAMP_NS": "TIMESTAMP"}
    with _explained(duckdb):
        kind = exp.DataType.build(duckdb.replace('"NULL"', "VARCHAR"), dialect="duckdb")
        for each in kind.find_all(exp.DataType):
            each.set(
                "this", exp.DataType.build(nearest[each.this.name]).this if each.this.name in nearest else each.this
            )
        return kind.sql(PRESTO)


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str | None) -> str:
    return "NULL" if text is None else "'" + text.replace("'", "''") + "'"
