"""The one way in which a query may call Python for each value. Every use of it is a known slow spot."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gorpy.data.arrays import Bools, Ints
from gorpy.expressions.rows import fail_where
from gorpy.kernels.relational.keys import KeyTable
from gorpy.kernels.text.building import side_by_side
from gorpy.kernels.text.cells import Text
from gorpy.language.scanning import as_bytes


class Refused(Exception):
    """A function has no result for this value. The argument says why."""


def distinct_values(text: Text) -> tuple[list[str], Ints]:
    """The distinct cells, and which of them each row has."""
    table = KeyTable()
    numbers = table.add(text)
    return side_by_side([table.keys()]).content().tobytes().decode(errors="surrogateescape").split("\n")[:-1], numbers


def test_each_value(text: Text, test: Callable[[str], object]) -> Bools:
    """Whether each cell passes. The test is called once for each distinct cell."""
    values, numbers = distinct_values(text)
    return np.fromiter(map(bool, map(test, values)), np.bool_, len(values)).take(numbers)


def change_each_value(text: Text, change: Callable[[str], str]) -> Text:
    """What the function makes of each cell. It is called once for each distinct cell."""
    values, numbers = distinct_values(text)
    results = []
    problems = {}
    for value in values:
        try:
            results.append(as_bytes(change(value)))
        except Refused as refusal:
            problems[len(results)] = str(refusal)
            results.append(b"")
    if problems:
        fail_where(np.isin(numbers, list(problems)), lambda row: problems[int(numbers[row])])
    return Text.of(results).take(numbers)
