"""Put rows that are in memory in the order of some columns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from gorpy.data.arrays import Ints, Words
from gorpy.kernels.relational.sorting import Sorter, SortKeys
from gorpy.kernels.text.cells import Text
from gorpy.stopping import checkpoint

KeyColumn: TypeAlias = "Text | Words"
# A long sort is done in calls of this size, since a query can be stopped only between calls.
ROWS_PER_CALL = 1 << 18


def stable_order(*columns: KeyColumn, descending: Sequence[bool] = ()) -> Ints:
    """Return the row numbers in the order of these columns, ascending by default. Ties keep their order."""
    size, sorter = len(columns[0]), Sorter(SortKeys(columns, descending or [False] * len(columns)))
    if size <= ROWS_PER_CALL:
        return sorter.order(0, size)
    order = np.empty(size, np.int64)
    for start in range(0, size, ROWS_PER_CALL):
        checkpoint()
        order[start : start + ROWS_PER_CALL] = sorter.order(start, min(start + ROWS_PER_CALL, size))
    return order
