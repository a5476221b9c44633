"""Rows generated from a range of numbers, for GORROWS and NORROWS."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from gorpy.data.arrays import Ints
from gorpy.data.batch import Batch
from gorpy.data.parts import Part
from gorpy.execution.stream import BATCH_ROWS, Task


def counting(numbers: range, columns: Callable[[Ints], list[Part]]) -> Iterator[Task]:
    """Return tasks that make a row for each number. `columns` builds a batch's columns from its numbers."""

    def batch(some: range) -> Batch:
        return Batch(len(some), columns(np.arange(len(some)) * some.step + some.start))

    return (partial(batch, numbers[first : first + BATCH_ROWS]) for first in range(0, len(numbers), BATCH_ROWS))
