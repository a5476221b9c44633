"""Calls to Python for each distinct cell: the only way that a query may do so. Every use is a known slow spot."""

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
    """The error that a function raises when it has no result for one value. The argument says why."""


def distinct_values(text: Text) -> tuple[list[str], Ints]:
    """Return the distinct cells as strings, and for each row the index of its cell among them."""
    table = KeyTable()
    numbers = table.add(text)
    return side_by_side([table.keys()]).content().tobytes().decode(errors="surrogateescape").split("\n")[:-1], numbers


def test_each_value(text: Text, test: Callable[[str], object]) -> Bools:
    """Say whether each cell passes a test, which is called once for each distinct cell."""
    values, numbers = distinct_values(text)
    return np.fromiter(map(bool, map(test, values)), np.bool_, len(values)).take(numbers)


def change_each_value(text: Text, change: Callable[[str], str]) -> Text:
    """Map each cell through a function, which is called once for each distinct cell and may raise Refused."""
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
