"""The ways in which the list functions cut their text. They disagree about empty items at the end."""

from __future__ import annotations

import re

import numpy as np

from gorpy.data.arrays import Bools
from gorpy.data.lists import Lists
from gorpy.expressions.patterns import pattern_of
from gorpy.kernels.text.cells import Text
from gorpy.kernels.text.substrings import trim


def walked(text: Text, separator: Text | bytes = b",", where: Bools | bool = True) -> Lists:
    """One last empty item is dropped, so the empty text has none."""
    lists = Lists.split(text, separator)
    return lists.first(lists.counts - ((lists.items.take(lists.bounds[1:] - 1).lengths() == 0) & where))


def stripped(text: Text) -> Lists:
    """All empty items at the end are dropped, but the empty text is one empty item."""
    shorter = trim(text, ord(","), ord(","), False)
    lists = Lists.split(shorter)
    return lists.first(np.where((shorter.lengths() == 0) & (text.lengths() > 0), 0, lists.counts))


def by_pattern(text: Text, separator: bytes, most: int = 1 << 62) -> Lists:
    """Every item counts. A separator of several characters is a pattern, unless that could match the empty text."""
    source = separator.decode(errors="surrogateescape")
    if len(source) <= 1 or pattern_of(source).python.fullmatch(""):
        return Lists.split(text, separator, most)
    return pattern_of(source).split(text, most)


def by_mark_or_pattern(text: Text, separator: bytes, most: int = 1 << 62) -> Lists:
    """The same, but a backslash and a punctuation mark stand for both those characters."""
    is_mark = re.fullmatch(rb"\\[!-/:-@\[-`{-~]", separator)
    return Lists.split(text, separator, most) if is_mark else by_pattern(text, separator, most)
