"""Functions on numbers."""

from __future__ import annotations

from functools import partial

import numpy as np

from gorpy.expressions.declaration import Function
from gorpy.expressions.operators import operate
from gorpy.expressions.rows import combine, fail_where
from gorpy.kernels.arithmetic import powers
from gorpy.kernels.cells import Text
from gorpy.kernels.strings import compare
from gorpy.streams.arrays import Doubles, Ints, rows_where


def whole(doubles: Doubles) -> Ints:
    """Cut toward zero. NaN gives 0."""
    fail_where(
        (doubles >= 2.0**63) | (doubles < -(2.0**63)), lambda row: f"{doubles[row]} does not fit a 64-bit integer"
    )
    return np.where(np.isnan(doubles), 0, doubles).astype(np.int64)


def rounded(doubles: Doubles) -> Ints:
    floors = np.floor(doubles)
    return whole(floors + (doubles - floors >= 0.5))


def absolute(integers: Ints) -> Ints:
    result: Ints = operate("*", integers, np.sign(integers))
    return result


def remainder(dividends: Ints, divisors: Ints) -> Ints:
    fail_where(divisors == 0, lambda row: f"{dividends[row]} is divided by zero")
    result: Ints = np.fmod(dividends, divisors)
    return result


def quotient(dividends: Ints, divisors: Ints) -> Ints:
    multiples = dividends - remainder(dividends, divisors)
    fail_where((dividends == -(2**63)) & (divisors == -1), lambda _: "The quotient does not fit a 64-bit integer")
    return multiples // divisors


def extreme_double(greatest: bool, left: Doubles, right: Doubles) -> Doubles:
    """NaN wins, and -0.0 is less than 0.0."""
    ties = np.where(np.signbit(left) == greatest, right, left)
    return np.where(left == right, ties, (np.maximum if greatest else np.minimum)(left, right))


def extreme_text(greatest: bool, left: Text, right: Text) -> Text:
    is_left = (compare(left, right) > 0) == greatest
    lefts, rights = rows_where(is_left), rows_where(~is_left)
    result: Text = combine(left.size, [(lefts, left.take(lefts)), (rights, right.take(rights))])
    return result


def _extreme(name: str, word: str, greatest: bool) -> Function:
    signatures = {
        "int, int -> int": np.maximum if greatest else np.minimum,
        "dbl, dbl -> dbl": partial(extreme_double, greatest),
        "text, text -> text": partial(extreme_text, greatest),
    }
    return Function(
        f"{name}(a,b)", f"The {word} of two. NaN wins.", f"{name.lower()}(Pos,1100)", signatures, orders=True
    )


FUNCTIONS = [
    Function("ABS(a)", "The absolute value.", "abs(1100-Pos)", {"int -> int": absolute, "dbl -> dbl": np.abs}),
    _extreme("MIN", "lesser", False),
    _extreme("MAX", "greater", True),
    Function("DIV(i,j)", "The quotient, cut toward zero.", "div(Pos,100)", {"int, int -> int": quotient}),
    Function("MOD(i,j)", "The remainder, with the sign of i.", "mod(Pos,100)", {"int, int -> int": remainder}),
    Function("FLOOR(x)", "Rounded down. NaN gives 0.", "floor(Pos/100)", {"dbl -> int": lambda x: whole(np.floor(x))}),
    Function("CEIL(x)", "Rounded up. NaN gives 0.", "ceil(Pos/100)", {"dbl -> int": lambda x: whole(np.ceil(x))}),
    Function(
        "ROUND(x)", "The nearest integer; halves go upward. NaN gives 0.", "round(Pos/100)", {"dbl -> int": rounded}
    ),
    Function("SQR(x)", "The square.", "sqr(AF)", {"dbl -> dbl": np.square}),
    Function("SQRT(x)", "The square root.", "sqrt(AF)", {"dbl -> dbl": np.sqrt}),
    Function("POW(x,y)", "x to the power y.", "pow(AF,3)", {"dbl, dbl -> dbl": powers}),
]
