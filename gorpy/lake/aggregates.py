"""Presto's aggregates whose namesakes in DuckDB answer otherwise.

A macro cannot take DISTINCT, FILTER or OVER. So each of these is a formula over DuckDB's own aggregates, every one of
which is given the call's clauses.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from sqlglot import exp

from gorpy.errors import ParsingError
from gorpy.lake.macros import PREFIX, duckdb_call, macro_call

# Makes a call of one of DuckDB's aggregates, from its name and its arguments, with the clauses of Presto's call.
Aggregate = Callable[..., Any]
CLAUSES = (exp.Filter, exp.Window)


def _finished_by(macro: str, *aggregates: str) -> Callable[[Aggregate, list[Any]], Any]:
    """Make the formula that passes some aggregates of the same arguments to a macro."""
    return lambda aggregate, arguments: macro_call(macro, *(aggregate(name, *arguments) for name in aggregates))


def _max(aggregate: Aggregate, arguments: list[Any]) -> Any:
    """Rewrite max, since DuckDB takes NaN for the greatest number, and Presto gives it only if there is no other."""
    if len(arguments) != 1:
        return aggregate("max", *arguments)
    value = arguments[0].expressions[0] if isinstance(arguments[0], exp.Distinct) else arguments[0]
    return macro_call("largest", aggregate("max", macro_call("number", value.copy())), aggregate("max", value))


def _value_at(name: str, aggregate: Aggregate, arguments: list[Any]) -> Any:
    """Rewrite min_by or max_by.

    DuckDB's arg_min and arg_max pass over a row whose value is NULL, unless that stands within a list.
    """
    if len(arguments) not in (2, 3):
        raise ParsingError("min_by and max_by take a value, a key, and perhaps a count.")
    value, key = arguments[0], macro_call("number", arguments[1].copy())
    if len(arguments) == 2:
        return aggregate(f"{name}_null", value, key)
    return duckdb_call("flatten", aggregate(name, exp.Array(expressions=[value.copy()]), key, arguments[2]))


def _approx_distinct(aggregate: Aggregate, arguments: list[Any]) -> Any:
    """Rewrite approx_distinct as an exact count.

    That is within any error that may be asked for, while DuckDB's estimate is far outside Presto's.
    """
    if len(arguments) not in (1, 2):
        raise ParsingError("approx_distinct takes a value, and perhaps its standard error.")
    return aggregate("count", exp.Distinct(expressions=[arguments[0].copy()]))


def _approx_percentile(aggregate: Aggregate, arguments: list[Any]) -> Any:
    """Rewrite approx_percentile as a discrete quantile.

    Presto gives one of the values where they are few, while DuckDB's estimate lies between them.
    """
    if len(arguments) != 2:
        raise ParsingError("approx_percentile takes a value, and a percentile or an array of them, but no weight.")
    value, wanted = arguments
    if isinstance(wanted, exp.Array):
        quantiles = exp.Array(expressions=[macro_call("from_top", each.copy()) for each in wanted.expressions])
    else:
        quantiles = macro_call("from_top", wanted.copy())
    return aggregate("quantile_disc", value, quantiles)


AGGREGATES: dict[str, Callable[[Aggregate, list[Any]], Any]] = {
    "approx_distinct": _approx_distinct,
    "approx_percentile": _approx_percentile,
    "avg": _finished_by("mean", "sum", "count"),
    "corr": _finished_by("finite", "corr"),
    "count_if": _finished_by("or_zero", "count_if"),
    "every": lambda aggregate, arguments: aggregate("bool_and", *arguments),
    "kurtosis": _finished_by("sample_kurtosis", "kurtosis", "count"),
    "max": _max,
    "max_by": partial(_value_at, "arg_max"),
    "min_by": partial(_value_at, "arg_min"),
    "regr_intercept": _finished_by("finite", "regr_intercept"),
    "regr_slope": _finished_by("finite", "regr_slope"),
    "skewness": _finished_by("population_skewness", "skewness", "count"),
    "sum": _finished_by("total", "sum"),
}


def is_aggregate(node: Any) -> bool:
    """Say whether a node is a call of any aggregate, of sqlglot's or of these."""
    return isinstance(node, exp.AggFunc) or _formula_of(node) is not None


def rewritten_aggregate(node: Any) -> Any:
    """Return the formula for a call of one of these with all its clauses, and any other node as it is."""
    if isinstance(node.parent, CLAUSES) and node.arg_key == "this":
        return node
    call = _call_within(node)
    if not (formula := _formula_of(call)):
        return node

    def aggregate(name: str, *arguments: Any) -> Any:
        own = duckdb_call(name, *(each.copy() for each in arguments))
        if node is call:
            return own
        whole = node.copy()
        _call_within(whole).replace(own)
        return whole

    return formula(aggregate, call.expressions)


def _call_within(node: Any) -> Any:
    while isinstance(node, CLAUSES):
        node = node.this
    return node


def _formula_of(node: Any) -> Callable[[Aggregate, list[Any]], Any] | None:
    if isinstance(node, exp.Anonymous) and node.name.startswith(PREFIX):
        return AGGREGATES.get(node.name.removeprefix(PREFIX))
    return None
