"""Presto's functions and operators that DuckDB lacks, or answers otherwise, as DuckDB's macros."""

from __future__ import annotations


def _failure(message: str) -> str:
    """A cast that cannot succeed. Unlike error(), it may stand in TRY. database.py takes the message out again."""
    return f"CAST('<<' || {message} || '>>' AS BIGINT)"


def _distinct(items: str) -> str:
    return f"list_filter({items}, lambda item, place: list_position({items}, item) = place)"


def _unless_null(result: str) -> str:
    return f"(a, b) AS CASE WHEN a IS NOT NULL AND b IS NOT NULL THEN {result} END"


_STARTS_OUTSIDE = "i = 0 OR -i > length(s)"
_NO_NULLS = "CASE WHEN list_count(a) = len(a) THEN"
_POSITIVE = _failure("'The index ' || i || ' must be greater than zero'")
_OUT_OF_BOUNDS = _failure("'The array subscript ' || i || ' is out of bounds'")
# Java's $1 as RE2's \1. An escaped \ or $ is set aside meanwhile.
_REPLACEMENT = (
    r"(r).replace('\\', chr(1)).replace('\$', chr(2)).replace('\', '').regexp_replace('\$(\d)', '\\\1', 'g')"
    r".replace(chr(1), '\\').replace(chr(2), '$')"
)
_NO_KEY = _failure("'The map has no key ' || i")

FUNCTIONS = {
    "array_distinct": f"(a) AS {_distinct('a')}",
    "array_except": _unless_null(f"list_filter({_distinct('a')}, lambda x: list_position(b, x) IS NULL)"),
    "array_intersect": _unless_null(f"list_filter({_distinct('a')}, lambda x: list_position(b, x) IS NOT NULL)"),
    "array_max": f"(a) AS {_NO_NULLS} list_max(a) END",
    "array_min": f"(a) AS {_NO_NULLS} list_min(a) END",
    "array_position": _unless_null("coalesce(list_position(a, b), 0)"),
    "array_union": _unless_null(_distinct("(a || b)")),
    "arrays_overlap": "(a, b) AS CASE WHEN list_has_any(a, b) THEN true "
    "WHEN len(a) * len(b) = 0 OR list_count(a) + list_count(b) = len(a) + len(b) THEN false END",
    "contains": f"(a, x) AS list_contains(a, x) OR NOT ({_NO_NULLS} true END)",
    "infinity": "() AS CAST('inf' AS DOUBLE)",
    "nan": "() AS CAST('nan' AS DOUBLE)",
    "map_agg": "(k, v) AS map_from_entries(list({k: k, v: v}) FILTER (k IS NOT NULL))",
    "regexp_extract": "(s, p) AS regexp_extract_all(s, p)[1], (s, p, g) AS regexp_extract_all(s, p, g)[1]",
    "regexp_replace": f"(s, p) AS regexp_replace(s, p, '', 'g'), "
    f"(s, p, r) AS regexp_replace(s, p, {_REPLACEMENT}, 'g')",
    "sequence": "(a, b) AS generate_series(a, b, CASE WHEN b < a THEN -1 ELSE 1 END), "
    "(a, b, step) AS generate_series(a, b, step)",
    "slice": "(a, i, n) AS CASE WHEN -i > len(a) THEN a[1:0] ELSE a[i:][1:n] END",
    "split": "(s, d) AS string_split(s, d), "
    "(s, d, n) AS CASE WHEN len(string_split(s, d)) <= n THEN string_split(s, d) "
    "ELSE list_append(string_split(s, d)[1:n - 1], array_to_string(string_split(s, d)[n:], d)) END",
    "split_part": f"(s, d, i) AS string_split(s, d)[CASE WHEN i < 1 THEN {_POSITIVE} ELSE i END]",
    "substr": f"(s, i) AS CASE WHEN {_STARTS_OUTSIDE} THEN left(s, 0) ELSE substr(s, i) END, "
    f"(s, i, n) AS substr(s, i, CASE WHEN n < 0 OR {_STARTS_OUTSIDE} THEN 0 * n ELSE n END)",
}
MACROS = FUNCTIONS | {
    # Under integer_division, / is an error for any divisor of 0. Floats are to give an infinity or NaN.
    "divide": "(a, b) AS CASE WHEN typeof(a - b) IN ('DOUBLE', 'FLOAT') AND b = 0 "
    "THEN cast_to_type(a * CAST('inf' AS DOUBLE), a / b) ELSE a / b END",
    "subscript": "(a, i BIGINT) AS a[CASE WHEN i < 1 OR i > len(a) "
    f"THEN {_OUT_OF_BOUNDS} ELSE i END], "
    "(a, i) AS a[CASE WHEN NOT map_contains(a, i) THEN cast_to_type("
    f"{_NO_KEY}, i) ELSE i END]",
    # A half is rounded away from zero, and a text must be an integer.
    "whole": "(x) AS CASE WHEN typeof(x) IN ('DOUBLE', 'FLOAT') THEN cast_to_type(round(CAST(x AS DOUBLE)), x) "
    "WHEN typeof(x) = 'VARCHAR' AND NOT regexp_full_match(CAST(x AS VARCHAR), '[-+]?[0-9]+') "
    "THEN cast_to_type('<<' || CAST(x AS VARCHAR) || ' is not an integer>>', x) ELSE x END",
}
