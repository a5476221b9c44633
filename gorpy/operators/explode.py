"""Give each row any number of times, in batches of a bounded size."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import TypeVar

import numpy as np

from gorpy.data.arrays import Ints, stretch_numbers
from gorpy.data.batch import Batch
from gorpy.data.schema import Schema
from gorpy.execution.seeker import PassThroughSeeker
from gorpy.execution.stream import BATCH_BYTES, BATCH_ROWS, Stream, Task

T = TypeVar("T")


def bounded(row_bytes: int) -> int:
    """How many rows of this length a batch may have."""
    return min(2 * BATCH_ROWS, 1 + 2 * BATCH_BYTES // max(row_bytes, 1))


def exploded(bounds: Ints, row_bytes: int, build: Callable[[Ints, Ints], T]) -> Iterator[Callable[[], T]]:
    """Row i has the copies between bounds i and i + 1. `row_bytes` is about how long a built row is.

    `build` gets, for each row that it is to make, the row that it is a copy of, and which copy it is, from 0.
    """
    most = bounded(row_bytes)
    total = int(bounds[-1])
    for start in range(0, total, most):
        yield partial(_built, build, bounds, start, min(start + most, total))


def explode(stream: Stream, schema: Schema, work: Callable[[Batch], Iterator[Batch | Task]], kept: int) -> Stream:
    """As `Stream.transform`, for work that gives what `exploded` does."""
    return stream.derive(schema, chain.from_iterable(stream.each(work)), PassThroughSeeker([stream.seeker], kept))


def copies_between(bounds: Ints, start: int, stop: int) -> tuple[int, Ints]:
    """The first row that has any of these copies, and the bounds of the rows from there among them."""
    first = int(bounds.searchsorted(start, "right")) - 1
    return first, bounds[first : bounds.searchsorted(stop) + 1].clip(start, stop) - start


def _built(build: Callable[[Ints, Ints], T], bounds: Ints, start: int, stop: int) -> T:
    first, within = copies_between(bounds, start, stop)
    owners = first + stretch_numbers(within)
    return build(owners, np.arange(start, stop) - bounds[owners])
