"""The ways in which the list functions cut their text. They disagree about empty items at the end."""

from __future__ import annotations

import re

import numpy as np

from gorpy.data.arrays import Bools
from gorpy.data.lists import Lists
from gorpy.expressions.patterns import pattern_of
from gorpy.kernels.text.cells import Text
from gorpy.kernels.text.substrings import trim


def split_dropping_last_empty(text: Text, separator: Text | bytes = b",", where: Bools | bool = True) -> Lists:
    """Split cells into lists, dropping one empty item at the end in the rows `where`. The empty text then has none."""
    lists = Lists.split(text, separator)
    return lists.first(lists.counts - ((lists.items.take(lists.bounds[1:] - 1).lengths() == 0) & where))


def split_dropping_trailing_empty(text: Text) -> Lists:
    """Split cells at commas, dropping all the empty items at the end. The empty text is still one empty item."""
    shorter = trim(text, ord(","), ord(","), False)
    lists = Lists.split(shorter)
    return lists.first(np.where((shorter.lengths() == 0) & (text.lengths() > 0), 0, lists.counts))


def by_pattern(text: Text, separator: bytes, max_pieces: int = 1 << 62) -> Lists:
    """Split cells into lists, keeping every item.

    A separator of several characters is a regular expression, unless that could match the empty text.
    """
    source = separator.decode(errors="surrogateescape")
    if len(source) <= 1 or pattern_of(source).python.fullmatch(""):
        return Lists.split(text, separator, max_pieces)
    return pattern_of(source).split(text, max_pieces)


def by_mark_or_pattern(text: Text, separator: bytes, max_pieces: int = 1 << 62) -> Lists:
    """Split as `by_pattern` does, but take a backslash and a punctuation mark as those two plain characters."""
    is_mark = re.fullmatch(rb"\\[!-/:-@\[-`{-~]", separator)
    return Lists.split(text, separator, max_pieces) if is_mark else by_pattern(text, separator, max_pieces)
