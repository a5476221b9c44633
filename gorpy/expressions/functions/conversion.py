"""Between text and numbers."""

from __future__ import annotations

import numpy as np

from gorpy.errors import shown
from gorpy.expressions.declaration import Bodies, Function
from gorpy.expressions.functions.arithmetic import whole
from gorpy.expressions.rows import Values, fail_where
from gorpy.kernels.cells import Text
from gorpy.kernels.numbers import Kind
from gorpy.kernels.strings import find
from gorpy.streams.arrays import Bools, Doubles, Ints
from gorpy.streams.columns import INTEGERS, as_doubles, as_integers, not_a_number, print_numbers

NUMBER_TEXT = INTEGERS | Kind.decimal | Kind.word


def same(values: Values) -> Values:
    return values


def is_float(text: Text) -> Bools:
    return as_doubles(text).kinds & NUMBER_TEXT > 0


def is_long(text: Text) -> Bools:
    result: Bools = (as_integers(text).kinds & INTEGERS > 0) & (find(text, Text.constant(b" ", text.size)) < 0)
    return result


def is_int(text: Text) -> Bools:
    values = as_integers(text).values
    return is_long(text) & (values >= -(2**31)) & (values < 2**31)


def text_to_double(text: Text) -> Doubles:
    reading = as_doubles(text)
    cure = "FLOAT(x,default) gives the default for such a cell."
    fail_where(reading.kinds & NUMBER_TEXT == 0, lambda row: not_a_number(text[row]), cure)
    return reading.values


def text_to_double_or(text: Text, defaults: Doubles) -> Doubles:
    reading = as_doubles(text)
    return np.where(reading.kinds & NUMBER_TEXT, reading.values, defaults)


def text_to_int(text: Text) -> Ints:
    reading = as_integers(text)
    exact = reading.kinds & INTEGERS > 0
    return (
        reading.values
        if exact.all()
        else np.where(exact, reading.values, whole(np.where(exact, 0, text_to_double(text))))
    )


def text_to_long(text: Text) -> Ints:
    fail_where(~is_long(text), lambda row: f"'{shown(text[row])}' is not a 64-bit integer")
    return as_integers(text).values


TO_DOUBLE: Bodies = {"dbl -> dbl": same, "text -> dbl": text_to_double, "text, dbl -> dbl": text_to_double_or}
TO_TEXT: Bodies = {"int -> text": print_numbers, "dbl -> text": print_numbers, "text -> text": same}

FUNCTIONS = [
    Function(
        "INT(a)",
        "A number or a number text, cut toward zero. NaN gives 0.",
        "int(AF*100)",
        {"int -> int": same, "dbl -> int": whole, "text -> int": text_to_int},
    ),
    Function(
        "LONG(a)",
        "An integer, a double cut toward zero, or an integer text.",
        "long(substr(rsID,2,20))",
        {"int -> int": same, "dbl -> int": whole, "text -> int": text_to_long},
        long=True,
    ),
    Function(
        "FLOAT(a[,default])", "As a double. Other text gives the default, or an error.", "float(rsID,0)", TO_DOUBLE
    ),
    Function("NUMBER(a[,default])", "The same as FLOAT.", "number(Pos)", TO_DOUBLE),
    Function("STR(a)", "As text. Numbers are printed afresh.", "'p'+str(Pos+1)", TO_TEXT),
    Function("STRING(a)", "The same as STR.", "string(AF)", TO_TEXT),
    Function("ISINT(s)", "A sign and digits that fit 32 bits.", "if(isint(AF),1,0)", {"text -> cond": is_int}),
    Function("ISLONG(s)", "A sign and digits that fit 64 bits.", "if(islong(Pos),1,0)", {"text -> cond": is_long}),
    Function("ISFLOAT(s)", "A decimal number, NaN or Infinity.", "if(isfloat(AF),1,0)", {"text -> cond": is_float}),
]
