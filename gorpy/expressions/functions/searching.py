"""Functions that look for several needles in a text, or among the items of a list."""

from __future__ import annotations

from enum import Enum
from functools import partial

import numpy as np

from gorpy.data.arrays import Bools
from gorpy.data.cells import concat_cells, in_case
from gorpy.data.lists import Lists
from gorpy.expressions.declaration import Function
from gorpy.expressions.rows import Values
from gorpy.kernels.text.cells import Text
from gorpy.kernels.text.characters import translated
from gorpy.kernels.text.strings import find

COMMAS_TO_MARKS = bytes.maketrans(b",", b"\n")


class Answer(Enum):
    """The result that a search gives: whether all or any of the needles are found, or how many.

    The values are for help.
    """

    ALL = "Every needle"
    ANY = "Some needle"
    COUNT = "How many needles"


def search(answer: Answer, as_list: bool, ignore_case: bool, splits: bool, text: Text, *given: Text | bytes) -> Values:
    """Look for needles in each cell, or with `as_list` among its items, and return what `answer` asks for.

    The needles are literals or a single column. With `splits`, the one needle that is given is a list of them.
    """

    def folded(cells: Text) -> Text:
        return in_case(cells, upper=True) if ignore_case else cells

    # An item is found as its text between two marks, which no needle can hold.
    haystack = concat_cells(b"\n", translated(folded(text), COMMAS_TO_MARKS), b"\n") if as_list else folded(text)

    def as_sought(needles: Text) -> Text:
        return concat_cells(b"\n", folded(needles), b"\n") if as_list else folded(needles)

    def occur(cells: Text, needles: Text) -> Bools:
        return find(cells, needles) >= 0

    if isinstance(given[0], Text):
        lists = Lists.split(given[0], b",", 1 << 62 if splits else 1)
        found, wanted = lists.count_where(occur(haystack.take(lists.owners), as_sought(lists.items))), lists.counts
    else:
        literals = [needle for needle in given if isinstance(needle, bytes)]
        needles = as_sought(Text.of(literals[0].split(b",") if splits else literals)).values()
        found, wanted = np.zeros(text.size, np.int64), np.full(text.size, len(needles))
        for needle in needles:
            found += occur(haystack, Text.constant(needle, text.size))
    if answer is Answer.COUNT:
        return found
    return found > 0 if answer is Answer.ANY else found == wanted


def _in_both_cases(name: str, answer: Answer, splits_literal: bool, splits_other: bool, note: str) -> list[Function]:
    as_list, result = name.startswith("LIST"), "int" if answer is Answer.COUNT else "cond"
    ending = "" if answer is Answer.COUNT else "s"
    verb = f"equal{ending} an item of the list s" if as_list else f"occur{ending} in s"
    functions = []
    for prefix, ignore_case in (("", True), ("CS", False)):
        body = partial(search, answer, as_list, ignore_case)
        signatures = {
            f"text, literal -> {result}": partial(body, splits_literal),
            f"text, literal, literal... -> {result}": partial(body, False),
        }
        if prefix + name != "CONTAINSALL":
            signatures[f"text, text -> {result}"] = partial(body, splits_other)
        call = f"{prefix}{name}".lower() + ("(Ref+','+Alt,'a','T')" if as_list else "(rsID,'RS','1')")
        meaning = f"{answer.value} {verb}, ignoring case. {note}" if ignore_case else f"{name}, minding case."
        example = call if answer is Answer.COUNT else f"if({call},1,0)"
        functions.append(Function(f"{prefix}{name}(s,needle,...)", meaning.strip(), example, signatures))
    return functions


SPLIT = "A single needle is split at its commas."
FUNCTIONS = [
    *_in_both_cases("CONTAINS", Answer.ALL, False, False, ""),
    *_in_both_cases("CONTAINSALL", Answer.ALL, False, False, ""),
    *_in_both_cases("CONTAINSANY", Answer.ANY, True, True, SPLIT),
    *_in_both_cases("CONTAINSCOUNT", Answer.COUNT, True, True, SPLIT),
    *_in_both_cases(
        "LISTHASANY", Answer.ANY, False, True, "A single needle that is not a literal is split at its commas."
    ),
    *_in_both_cases("LISTHASCOUNT", Answer.COUNT, True, True, SPLIT),
]
