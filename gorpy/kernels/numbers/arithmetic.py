"""Arithmetic that NumPy cannot do as GOR needs it: checked for overflow, or summed in row order."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cython
import numpy as np
from cython.cimports.gorpy.kernels.text.cells import (
    BytesOut,
    Doubles,
    DoublesOut,
    Int,
    Ints,
    IntsOut,
    add_overflows,
    product_overflows,
    subtraction_overflows,
)
from cython.cimports.libc.math import NAN, acos, asin, atan, cos, exp, fabs, isinf, isnan, log, log10, sin, tan
from cython.cimports.libc.math import pow as c_pow

if TYPE_CHECKING:
    from gorpy.kernels import BoolArray, DoubleArray, IntArray


def integer_operation(operator: str, left: Ints, right: Ints) -> tuple[IntArray, BoolArray | None]:
    """Apply one of + - * ^ to 64-bit integers, checking for overflow.

    Return the results, and which rows have none because they overflow or are undefined (None if all have one).
    """
    result, failed = np.empty(len(left), np.int64), np.empty(len(left), np.bool_)
    out: IntsOut = result
    fails: BytesOut = failed.view(np.uint8)
    which: Int = "+-*^".index(operator)
    any_fails: Int = 0
    with cython.nogil:
        for row in range(left.shape[0]):
            if which == 0:
                fails[row] = add_overflows(left[row], right[row], cython.address(out[row]))
            elif which == 1:
                fails[row] = subtraction_overflows(left[row], right[row], cython.address(out[row]))
            elif which == 2:
                fails[row] = product_overflows(left[row], right[row], cython.address(out[row]))
            else:
                fails[row] = _power_fails(left[row], right[row], cython.address(out[row]))
            any_fails |= fails[row]
    return result, failed if any_fails else None


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _power_fails(base: Int, exponent: Int, out: cython.pointer[Int]) -> cython.bint:
    out[0] = 1
    if base == 1 or base == -1:
        out[0] = base if exponent & 1 else 1
    elif base == 0 or exponent < 0:  # a fraction is cut toward zero
        out[0] = exponent == 0
        return base == 0 and exponent < 0
    else:
        for _ in range(exponent):
            if product_overflows(out[0], base, out):
                return True
    return False


def powers(bases: Doubles, exponents: Doubles) -> DoubleArray:
    """Raise each base to its exponent, giving NaN where Java does.

    It uses the C library, since NumPy's vector version differs in the last digit.
    """
    result = np.empty(len(bases), np.float64)
    out: DoublesOut = result
    with cython.nogil:
        for row in range(bases.shape[0]):
            undefined: cython.bint = isnan(exponents[row]) or (fabs(bases[row]) == 1 and isinf(exponents[row]))
            out[row] = NAN if undefined else c_pow(bases[row], exponents[row])
    return result


def elementary(name: str, values: Doubles) -> DoubleArray:
    """Apply the named exponential, logarithmic or trigonometric function to each value.

    It uses the C library, since NumPy's vector versions differ in the last digit.
    """
    result = np.empty(len(values), np.float64)
    out: DoublesOut = result
    which: Int = ["exp", "log", "log10", "sin", "cos", "tan", "asin", "acos", "atan"].index(name)
    with cython.nogil:
        for row in range(values.shape[0]):
            x: float = values[row]
            if which < 3:
                out[row] = exp(x) if which == 0 else log(x) if which == 1 else log10(x)
            elif which < 6:
                out[row] = sin(x) if which == 3 else cos(x) if which == 4 else tan(x)
            else:
                out[row] = asin(x) if which == 6 else acos(x) if which == 7 else atan(x)
    return result


def number_rows(groups: Ints, counts: IntsOut) -> IntArray:
    """Add each row to its group's count, and return each row's number within its group, from 1."""
    result = np.empty(len(groups), np.int64)
    out: IntsOut = result
    with cython.nogil:
        for row in range(groups.shape[0]):
            counts[groups[row]] += 1
            out[row] = counts[groups[row]]
    return result


def count_rows(groups: Ints, counts: IntsOut) -> None:
    """Add one to `counts` at each row's group."""
    with cython.nogil:
        for row in range(groups.shape[0]):
            counts[groups[row]] += 1


def total_doubles(groups: Ints, values: Doubles, contenders: Doubles, totals: DoublesOut) -> None:
    """Add each row to its group's four totals: count, sum, minimum, maximum.

    The last two are of the `contenders`, which are the values, but NaN in any row that is to be left out of those.
    """
    with cython.nogil:
        for row in range(groups.shape[0]):
            contender: float = contenders[row]
            at: Int = 4 * groups[row]
            totals[at] += 1
            totals[at + 1] += values[row]
            totals[at + 2] = contender if contender < totals[at + 2] else totals[at + 2]
            totals[at + 3] = contender if contender > totals[at + 3] else totals[at + 3]


def total_integers(groups: Ints, values: Ints, totals: IntsOut) -> None:
    """Add each row to its group's five totals: count, sum, net times the sum wrapped upward, minimum, maximum."""
    with cython.nogil:
        for row in range(groups.shape[0]):
            value: Int = values[row]
            at: Int = 5 * groups[row]
            totals[at] += 1
            if add_overflows(totals[at + 1], value, cython.address(totals[at + 1])):
                totals[at + 2] += 1 if value > 0 else -1
            totals[at + 3] = min(totals[at + 3], value)
            totals[at + 4] = max(totals[at + 4], value)
