"""Tests of text against lists, patterns and other text."""

from __future__ import annotations

import os
from functools import lru_cache, partial

import numpy as np

from gorpy.expressions.by_value import test_each_value
from gorpy.expressions.declaration import Function
from gorpy.expressions.patterns import java_pattern
from gorpy.kernels.cells import Text
from gorpy.kernels.keys import KeyTable
from gorpy.kernels.strings import find
from gorpy.streams.arrays import Bools
from gorpy.streams.columns import in_case


@lru_cache(64)
def _table_of(items: tuple[bytes, ...]) -> KeyTable:
    table = KeyTable()
    table.add(Text.of(items))
    return table


def is_among(text: Text, *items: bytes) -> Bools:
    result: Bools = _table_of(items).find(text) >= 0
    return result


def matches(text: Text, pattern: bytes, ignore_case: bool = False) -> Bools:
    return test_each_value(text, java_pattern(os.fsdecode(pattern), ignore_case).fullmatch)


def is_like(text: Text, pattern: bytes, ignore_case: bool = False) -> Bools:
    return matches(text, pattern.replace(b"*", b".*").replace(b"?", b"."), ignore_case)


def contains(ignore_case: bool, text: Text, *needles: Text | bytes) -> Bools:
    def folded(cells: Text) -> Text:
        return in_case(cells, upper=True) if ignore_case else cells

    haystack = folded(text)
    result = np.ones(text.size, np.bool_)
    for needle in needles:
        cells = Text.constant(folded(Text.of([needle]))[0], text.size) if isinstance(needle, bytes) else folded(needle)
        result &= find(haystack, cells) >= 0
    return result


def _contains(name: str, case: str, ignore_case: bool) -> Function:
    return Function(
        f"{name}(s,t,...)",
        f"Every t occurs in s, {case} case.",
        f"if({name.lower()}(rsID,'RS','1'),1,0)",
        dict.fromkeys(["text, literal... -> cond", "text, text -> cond"], partial(contains, ignore_case)),
    )


FUNCTIONS = [
    Function(
        "t IN ('a','b',...)",
        "Equal to one of the texts. Numbers must be quoted.",
        "if(Ref in ('A','T'),1,0)",
        {"text, literal, literal... -> cond": is_among},
        spelling="IN",
    ),
    Function(
        "t LIKE 'pattern'",
        "The whole text matches: * stands for any run, ? for any character, and the rest is a regular expression.",
        "if(rsID like 'rs1*',1,0)",
        {"text, literal -> cond": is_like},
        spelling="LIKE",
    ),
    Function(
        "t ~ 'pattern'",
        "LIKE, ignoring case.",
        "if(rsID ~ 'RS1*',1,0)",
        {"text, literal -> cond": partial(is_like, ignore_case=True)},
        spelling="~",
    ),
    Function(
        "t RLIKE 'regex'",
        "The whole text matches the regular expression, in Java's dialect.",
        r"if(rsID rlike 'rs\\d+[05]',1,0)",
        {"text, literal -> cond": matches},
        spelling="RLIKE",
    ),
    _contains("CONTAINS", "ignoring", True),
    _contains("CSCONTAINS", "minding", False),
]
