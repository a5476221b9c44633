"""Functions on text. Lengths and positions count code points, and positions start at 0."""

from __future__ import annotations

from functools import partial

import numpy as np

from gorpy.errors import shown
from gorpy.expressions.declaration import Function
from gorpy.expressions.operators import operate
from gorpy.expressions.rows import fail_where
from gorpy.kernels.cells import Text
from gorpy.kernels.strings import character_counts, cut, find
from gorpy.streams.arrays import Ints
from gorpy.streams.columns import in_case


def left(text: Text, counts: Ints) -> Text:
    _refuse_negative(counts)
    return cut(text, np.zeros_like(counts), counts)


def right(text: Text, counts: Ints) -> Text:
    _refuse_negative(counts)
    lengths = character_counts(text)
    return cut(text, np.maximum(lengths - counts, 0), lengths)


def substring(text: Text, starts: Ints, stops: Ints) -> Text:
    outside = (starts < 0) | (starts > np.minimum(stops, character_counts(text)))
    fail_where(outside, lambda row: f"'{shown(text[row])}' has no characters from {starts[row]} to {stops[row]}")
    return cut(text, starts, stops)


def _refuse_negative(counts: Ints) -> None:
    fail_where(counts < 0, lambda row: f"The number of characters is negative: {counts[row]}")


FUNCTIONS = [
    Function("LEN(s)", "The number of characters.", "len(rsID)", {"text -> int": character_counts}),
    Function("UPPER(s)", "In upper case.", "upper(rsID)", {"text -> text": partial(in_case, upper=True)}),
    Function("LOWER(s)", "In lower case.", "lower(Ref)", {"text -> text": partial(in_case, upper=False)}),
    Function("LEFT(s,n)", "The first n characters, or all.", "left(rsID,4)", {"text, int -> text": left}),
    Function("RIGHT(s,n)", "The last n characters, or all.", "right(rsID,4)", {"text, int -> text": right}),
    Function(
        "SUBSTR(s,i,j)",
        "The characters from i up to, but not including, j. An error if i is outside the text.",
        "substr(rsID,2,5)",
        {"text, int, int -> text": substring},
    ),
    Function(
        "MID(s,i,n)",
        "n characters from i on.",
        "mid(rsID,2,3)",
        {"text, int, int -> text": lambda text, starts, counts: substring(text, starts, operate("+", starts, counts))},
    ),
    Function("POSOF(s,t)", "Where t first occurs in s, or -1.", "posof(rsID,'1')", {"text, text -> int": find}),
]
