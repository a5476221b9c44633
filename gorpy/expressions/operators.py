"""Arithmetic and comparison on whole columns."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from gorpy.data.arrays import Bools, Doubles, Ints
from gorpy.expressions.copies import Copied
from gorpy.expressions.rows import Values, fail_where
from gorpy.kernels.numbers.arithmetic import integer_operation, powers
from gorpy.kernels.text.cells import Text
from gorpy.kernels.text.strings import compare, equal

DOUBLE_OPERATIONS: dict[str, Callable[[Doubles, Doubles], Doubles]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": powers,
}
COMPARISONS: dict[str, Callable[[Any, Any], Bools]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def operate(symbol: str, left: Values, right: Values) -> Values:
    """Apply an arithmetic operator to two columns of integers, or two of doubles. Integer overflow fails its row."""
    if left.dtype == np.float64:
        return DOUBLE_OPERATIONS[symbol](left, right)
    result, failed = integer_operation(symbol, left, right)
    if failed is not None:
        cure = "Write one of the numbers as a double, such as 1.0, to get an approximate result."
        fail_where(failed, lambda row: f"{left[row]} {symbol} {right[row]} has no value as a 64-bit integer", cure)
    return result


def negate(values: Ints | Doubles) -> Values:
    """Change the sign of each number. The least 64-bit integer has no opposite, and fails its row."""
    return -values if values.dtype == np.float64 else operate("-", np.zeros_like(values), values)


def compared(symbol: str, left: Values, right: Values) -> Bools:
    """Compare two columns of one form, row by row. Copied numbers that tie as doubles are compared by their cells."""
    if isinstance(left, Copied):
        result = COMPARISONS[symbol](left.values, right.values)
        ties, orders = left.broken_ties(right)
        result[ties] = COMPARISONS[symbol](orders, 0)
        return result
    if not isinstance(left, Text):
        return COMPARISONS[symbol](left, right)
    if symbol in ("=", "!="):
        return equal(left, right) if symbol == "=" else ~equal(left, right)
    return COMPARISONS[symbol](compare(left, right), 0)
