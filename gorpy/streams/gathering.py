"""Hand rows, in groups by bin and key, to something that gathers them: the frame of GROUP and its relatives."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from gorpy.errors import RowError
from gorpy.kernels.cells import Text
from gorpy.kernels.keys import KeyTable
from gorpy.streams.arrays import Ints, stretch_numbers
from gorpy.streams.batch import Batch, Selection
from gorpy.streams.bins import Binned, Whole, in_bins, in_windows
from gorpy.streams.stream import Stream, Task

V = TypeVar("V")
V_contra = TypeVar("V_contra", contravariant=True)


class Groups:
    """The groups of some bins, numbered as they first appear. The bins have these chromosomes and starts."""

    def __init__(self, binned: Binned, is_keyed: bool) -> None:
        self.chromosomes, self.starts = binned.chromosomes, binned.starts
        self._table = KeyTable() if is_keyed else None

    def __len__(self) -> int:
        return self._table.size if self._table else len(self.starts)

    def number(self, bins: Ints, keys: Text) -> Ints:
        return self._table.add(keys, bins) if self._table else bins

    def bins(self) -> Ints:
        return self._table.tags() if self._table else np.arange(len(self))

    def keys(self) -> Text:
        return self._table.keys() if self._table else Text.constant(b"", len(self))


class Gatherer(Protocol[V_contra]):
    """Either it gets all the rows of several bins at once, or it has only one bin."""

    def add(self, batch: Batch, numbers: Ints, values: V_contra) -> None:
        """Take rows, with their groups' numbers and what was read from them."""

    def results(self) -> Iterable[Batch | Task]: ...


class Plan(NamedTuple, Generic[V]):
    size: int | Whole
    keys: Sequence[int]
    in_runs: bool  # a group ends when the key changes
    read: Callable[[Batch], V]  # the part of the work that needs no other rows
    start: Callable[[Groups], Gatherer[V]]
    steps: int = 1  # of sliding windows


class Rows(Generic[V]):
    """Some of a batch's bins, and what is read from their rows."""

    def __init__(self, plan: Plan[V], whole: Binned, first: int, stop: int) -> None:
        self.binned = binned = whole.bins(first, stop)
        self.bins = stretch_numbers(binned.bounds)
        try:
            self.keys = Selection(plan.keys).key(binned.batch)
            self.values = plan.read(binned.batch)
        except RowError as error:
            error.row += int(whole.bounds[first])
            raise
        self.label = (binned.chromosomes[0], int(binned.starts[0]), self.keys[0] if plan.in_runs else b"")


class Gathering(Generic[V]):
    def __init__(self, plan: Plan[V], rows: Rows[V]) -> None:
        self.label = rows.label
        self._groups = Groups(rows.binned, bool(plan.keys))
        self.gatherer = plan.start(self._groups)
        self.add(rows)

    def add(self, rows: Rows[V]) -> None:
        self.gatherer.add(rows.binned.batch, self._groups.number(rows.bins, rows.keys), rows.values)


class Share(NamedTuple, Generic[V]):
    """A batch's first and last bin may go on in its neighbours. Those between are finished where it was read."""

    first: Rows[V]
    finished: list[Batch | Task]
    last: Rows[V] | None


def gathered(stream: Stream, plan: Plan[V]) -> Iterator[Batch | Task]:
    """The results of bin after bin. The rows must be in order."""
    if isinstance(plan.size, int) and plan.steps > 1:
        windows = in_windows(stream, plan.size, plan.steps)
        shares = stream.context.workers.run(partial(_share, plan, rows) for rows in windows)
    else:
        shares = stream.each(lambda batch: _share(plan, in_bins(batch, plan.size)))
    current = None
    for first, finished, last in shares:
        if current and current.label == first.label:
            current.add(first)
        else:
            yield from current.gatherer.results() if current else ()
            current = Gathering(plan, first)
        if last:
            yield from current.gatherer.results()
            yield from finished
            current = Gathering(plan, last)
    if current:
        yield from current.gatherer.results()


def _share(plan: Plan[V], binned: Binned) -> Share[V]:
    if plan.in_runs and plan.keys:
        binned = binned.cut_at_changes(Selection(plan.keys).key(binned.batch))
    count = len(binned.starts)
    first = Rows(plan, binned, 0, 1)
    finished = list(Gathering(plan, Rows(plan, binned, 1, count - 1)).gatherer.results()) if count > 2 else []
    return Share(first, finished, Rows(plan, binned, count - 1, count) if count > 1 else None)
