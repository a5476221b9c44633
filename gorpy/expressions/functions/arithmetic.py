"""Functions on numbers."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from gorpy.expressions.declaration import Function
from gorpy.expressions.operators import operate
from gorpy.expressions.rows import fail_where
from gorpy.kernels.arithmetic import elementary, powers
from gorpy.kernels.cells import Text
from gorpy.kernels.strings import compare
from gorpy.streams.arrays import Doubles, Ints
from gorpy.streams.columns import either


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
    return either((compare(left, right) > 0) == greatest, left, right)


def segments_overlap(start: Ints, stop: Ints, other_start: Ints, other_stop: Ints) -> Ints:
    return ((other_stop > start) & (other_start < stop)).astype(np.int64)


def segment_distance(start: Ints, stop: Ints, other_start: Ints, other_stop: Ints) -> Ints:
    gaps = np.maximum(operate("-", start, other_stop), operate("-", other_start, stop))
    result: Ints = np.maximum(operate("+", gaps, np.ones_like(gaps)), 0)
    return result


def _elementary(name: str, meaning: str, in_c: str = "") -> Function:
    return Function(
        f"{name}(x)", meaning, f"{name.lower()}(AF)", {"dbl -> dbl": partial(elementary, in_c or name.lower())}
    )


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
    Function(
        "ABS(a)",
        "The absolute value.",
        "abs(1100-Pos)",
        {"int -> int": absolute, "dbl -> dbl": lambda x: np.where(x < 0, -x, x)},
    ),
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
    _elementary("EXP", "e to the power x."),
    _elementary("LN", "The natural logarithm.", "log"),
    Function(
        "LOG(x)",
        "The logarithm to base 10, as LN(x)/LN(10).",
        "log(AF)",
        {"dbl -> dbl": lambda x: elementary("log", x) / math.log(10)},
    ),
    _elementary("SIN", "The sine of radians."),
    _elementary("COS", "The cosine of radians."),
    _elementary("TAN", "The tangent of radians."),
    _elementary("ASIN", "The inverse of SIN."),
    _elementary("ACOS", "The inverse of COS."),
    _elementary("ATAN", "The inverse of TAN."),
    Function(
        "RANDOM()",
        "Uniform from 0 up to 1, and new at each call.",
        "random()",
        {"rows -> dbl": lambda generator, rows: generator.random(rows.size)},
        setup=lambda site: np.random.default_rng(),
        varies=True,
    ),
    Function(
        "SEGOVERLAP(a1,b1,a2,b2)",
        "1 if the segment from a1 to b1 overlaps that from a2 to b2, and else 0.",
        "segoverlap(Pos-1,Pos,0,1000)",
        {"int, int, int, int -> int": segments_overlap},
    ),
    Function(
        "SEGDIST(a1,b1,a2,b2)",
        "The distance between those segments: 0 if they overlap, and 1 if they touch.",
        "segdist(Pos-1,Pos,1000,2000)",
        {"int, int, int, int -> int": segment_distance},
    ),
]
