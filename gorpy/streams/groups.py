"""One row of aggregates for each bin and key."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from gorpy.kernels.cells import Text
from gorpy.kernels.keys import KeyTable
from gorpy.streams.aggregates import (
    Counts,
    Lister,
    NumberAggregates,
    ReadAs,
    TextAggregates,
    Values,
    distinct_counts,
    read_values,
)
from gorpy.streams.arrays import Ints, sort_words, stretch_numbers
from gorpy.streams.batch import Batch, Selection
from gorpy.streams.bins import Binned
from gorpy.streams.columns import Lines, Numbers, Part
from gorpy.streams.ordering import stable_order
from gorpy.streams.stream import BATCH_ROWS, Task


class Measure(NamedTuple):
    column: int
    read_as: ReadAs
    functions: Sequence[str]


class Grouping(NamedTuple):
    keys: Sequence[int]
    count_rows: bool
    count_distinct: bool
    measures: Sequence[Measure]
    lister: Lister
    in_runs: bool  # a group ends when the key changes
    leading: Callable[[Text, Ints], list[Part]]  # the columns that name bins, from their chromosomes and starts


class Rows:
    """Binned rows, with all that a grouping reads from them. This is the part that any thread can do."""

    def __init__(self, grouping: Grouping, binned: Binned) -> None:
        batch = binned.batch
        self.binned = binned
        self.bins = stretch_numbers(binned.bounds)
        self.keys = Selection(grouping.keys).key(batch)
        self.lines = batch.spanning() if grouping.count_distinct else None
        self.values: list[Values] = [read_values(batch.column(m.column), m.read_as) for m in grouping.measures]
        self.label = (binned.chromosomes[0], int(binned.starts[0]), self.keys[0] if grouping.in_runs else b"")


class Groups:
    """The groups of some bins. Either all their rows are added at once, or there is only one bin."""

    def __init__(self, grouping: Grouping, rows: Rows) -> None:
        self.grouping, self.label = grouping, rows.label
        self._chromosomes, self._starts = rows.binned.chromosomes, rows.binned.starts
        self._table = KeyTable()
        self._counts = Counts()
        self._lines = KeyTable() if grouping.count_distinct else None
        self._aggregates = [
            TextAggregates(measure.functions, grouping.lister)
            if measure.read_as is ReadAs.TEXT
            else NumberAggregates(measure.functions, grouping.lister, measure.read_as is ReadAs.INTEGER)
            for measure in grouping.measures
        ]
        self.add(rows)

    def __len__(self) -> int:
        return self._table.size if self.grouping.keys else len(self._starts)

    def add(self, rows: Rows) -> None:
        groups = self._table.add(rows.keys, rows.bins) if self.grouping.keys else rows.bins
        if self.grouping.count_rows:
            self._counts.add(groups, len(self))
        if self._lines and rows.lines is not None:
            self._lines.add(rows.lines, groups)
        for aggregates, values in zip(self._aggregates, rows.values, strict=True):
            aggregates.add(groups, values, len(self))

    def batch(self) -> Batch:
        """A row for each group: by bin, and within a bin in text order of the keys."""
        count = len(self)
        columns: list[Part] = [Numbers(self._counts.counts(count))] if self.grouping.count_rows else []
        columns += [Numbers(distinct_counts(self._lines, count))] if self._lines else []
        columns += [column for aggregates in self._aggregates for column in aggregates.results(count)]
        leading = self.grouping.leading(self._chromosomes, self._starts)
        if not self.grouping.keys:
            return Batch(count, [*leading, *columns])
        bins, keys = self._table.tags(), self._table.keys()
        order = stable_order(sort_words(bins), keys)
        bins = bins[order]
        columns.insert(0, Lines(keys, len(self.grouping.keys)))
        return Batch(count, [*(part.take(bins) for part in leading), *(part.take(order) for part in columns)])

    def tasks(self) -> Iterator[Batch | Task]:
        if len(self) <= BATCH_ROWS:
            yield self.batch
        else:
            batch = self.batch()
            for start in range(0, batch.size, BATCH_ROWS):
                yield partial(batch.slice, start, min(start + BATCH_ROWS, batch.size))


class Share(NamedTuple):
    """A batch's first and last bin may go on in its neighbours. Those between are finished where it was read."""

    first: Rows
    finished: Batch | None
    last: Rows | None


def share_of(grouping: Grouping, binned: Binned) -> Share:
    if grouping.in_runs and grouping.keys:
        binned = binned.cut_at_changes(Selection(grouping.keys).key(binned.batch))
    count = len(binned.starts)
    if count == 1:
        return Share(Rows(grouping, binned), None, None)
    finished = Groups(grouping, Rows(grouping, binned.bins(1, count - 1))).batch() if count > 2 else None
    return Share(Rows(grouping, binned.bins(0, 1)), finished, Rows(grouping, binned.bins(count - 1, count)))


def grouped(grouping: Grouping, shares: Iterator[Share]) -> Iterator[Batch | Task]:
    current = None
    for first, finished, last in shares:
        if current and current.label == first.label:
            current.add(first)
        else:
            yield from current.tasks() if current else ()
            current = Groups(grouping, first)
        if last:
            yield from current.tasks()
            yield from [finished] if finished else ()
            current = Groups(grouping, last)
    if current:
        yield from current.tasks()
