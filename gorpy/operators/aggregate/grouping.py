"""Hand rows, in groups by bin and key, to something that gathers them: the frame of GROUP and its relatives."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from gorpy.data.arrays import Ints, stretch_numbers
from gorpy.data.batch import Batch, Selection
from gorpy.errors import RowError
from gorpy.execution.stream import Stream, Task
from gorpy.kernels.relational.keys import KeyTable
from gorpy.kernels.text.cells import Text
from gorpy.operators.aggregate.bins import Binned, Whole, in_bins, in_windows

MAX_GROUPS = 1_000_000

V = TypeVar("V")
V_contra = TypeVar("V_contra", contravariant=True)


class Groups:
    """The groups of some bins, numbered as they first appear. The bins have these chromosomes and starts.

    Unless `is_divided`, each bin is one group.
    """

    def __init__(self, binned: Binned, keys: Text, is_divided: bool) -> None:
        self.chromosomes, self.starts, self.is_divided = binned.chromosomes, binned.starts, is_divided
        self._table, self._first_keys = KeyTable(), keys.take(binned.bounds[:-1])

    def __len__(self) -> int:
        return self._table.size if self.is_divided else len(self.starts)

    def number(self, bins: Ints, keys: Text) -> Ints:
        return self._table.add(keys, bins) if self.is_divided else bins

    def find(self, keys: Text) -> Ints:
        """In the first bin; -1 for a new key."""
        return self._table.find(keys)

    def bins(self) -> Ints:
        return self._table.tags() if self.is_divided else np.arange(len(self))

    def keys(self) -> Text:
        return self._table.keys() if self.is_divided else self._first_keys


class Accumulator(Protocol[V_contra]):
    """Either it gets all the rows of several bins at once, or it has only one bin."""

    def add(self, batch: Batch, numbers: Ints, values: V_contra) -> None:
        """Take rows, with their groups' numbers and what was read from them."""

    def results(self) -> Iterable[Batch | Task]: ...


class GroupOverflow(Protocol):
    """Takes the rows of a bin's further groups, once the gatherer has MAX_GROUPS."""

    def add(self, batch: Batch) -> None: ...

    def results(self, gathered_rows: Iterable[Batch | Task]) -> Iterable[Batch | Task]:
        """All of the bin's, given the gatherer's."""


class GroupingSpec(NamedTuple, Generic[V]):
    size: int | Whole
    keys: Sequence[int]
    in_runs: bool  # a group ends when the key changes
    read: Callable[[Batch], V]  # the part of the work that needs no other rows
    start: Callable[[Groups], Accumulator[V]]
    steps: int = 1  # of sliding windows
    overflow: Callable[[Groups], GroupOverflow] | None = None


class BinRows(Generic[V]):
    """Some of a batch's bins, and what is read from their rows."""

    def __init__(self, plan: GroupingSpec[V], whole: Binned, first: int, stop: int) -> None:
        self.binned = binned = whole.bins(first, stop)
        self.bins = stretch_numbers(binned.bounds)
        try:
            self.keys = Selection(plan.keys).key(binned.batch)
            self.values = plan.read(binned.batch)
        except RowError as error:
            error.row += int(whole.bounds[first])
            raise
        self.label = (binned.chromosomes[0], int(binned.starts[0]), self.keys[0] if plan.in_runs else b"")


class GroupState(Generic[V]):
    def __init__(self, plan: GroupingSpec[V], rows: BinRows[V]) -> None:
        self._plan, self.label = plan, rows.label
        self._groups = Groups(rows.binned, rows.keys, bool(plan.keys) and not plan.in_runs)
        self._gatherer = plan.start(self._groups)
        self._overflow: GroupOverflow | None = None
        self._gatherer.add(rows.binned.batch, self._groups.number(rows.bins, rows.keys), rows.values)

    def add(self, rows: BinRows[V]) -> None:
        """More rows of the only bin."""
        batch, plan = rows.binned.batch, self._plan
        if not plan.overflow or len(self._groups) < MAX_GROUPS:
            self._gatherer.add(batch, self._groups.number(rows.bins, rows.keys), rows.values)
            return
        numbers = self._groups.find(rows.keys)
        if (known := batch.filter(numbers >= 0)).size:
            self._gatherer.add(known, numbers[numbers >= 0], plan.read(known))
        if known.size < batch.size:
            self._overflow = self._overflow or plan.overflow(self._groups)
            self._overflow.add(batch.filter(numbers < 0))

    def results(self) -> Iterable[Batch | Task]:
        return self._overflow.results(self._gatherer.results()) if self._overflow else self._gatherer.results()


class Share(NamedTuple, Generic[V]):
    """A batch's first and last bin may go on in its neighbours. Those between are finished where it was read."""

    first: BinRows[V]
    finished: list[Batch | Task]
    last: BinRows[V] | None


def accumulate(stream: Stream, plan: GroupingSpec[V]) -> Iterator[Batch | Task]:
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
            yield from current.results() if current else ()
            current = GroupState(plan, first)
        if last:
            yield from current.results()
            yield from finished
            current = GroupState(plan, last)
    if current:
        yield from current.results()


def _share(plan: GroupingSpec[V], binned: Binned) -> Share[V]:
    if plan.in_runs and plan.keys:
        binned = binned.cut_at_changes(Selection(plan.keys).key(binned.batch))
    count = len(binned.starts)
    first = BinRows(plan, binned, 0, 1)
    finished = list(GroupState(plan, BinRows(plan, binned, 1, count - 1)).results()) if count > 2 else []
    return Share(first, finished, BinRows(plan, binned, count - 1, count) if count > 1 else None)
