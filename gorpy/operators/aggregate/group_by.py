"""GROUP's rows: from a hash table of groups, and by sorting for those that the table has no room for."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from gorpy.data.arrays import Ints, sort_words
from gorpy.data.batch import Batch, Selection
from gorpy.data.holding import BatchBuffer
from gorpy.data.lists import Lists
from gorpy.data.ordering import stable_order
from gorpy.data.parts import Numbers, Part, as_columns
from gorpy.data.schema import Schema
from gorpy.execution.stream import BATCH_ROWS, Stream, Task
from gorpy.kernels.text.building import stack
from gorpy.operators.aggregate.aggregates import AggregateStyle
from gorpy.operators.aggregate.bins import WholeBin
from gorpy.operators.aggregate.grouping import GroupingSpec, Groups, accumulate
from gorpy.operators.aggregate.summaries import AggregateSpec, GroupSummary, MeasuredValues
from gorpy.operators.sort.external import ExternalSort
from gorpy.operators.sort.keys import RowOrder, SortKey

# The columns that name the bins, with a row for each.
Leading = Callable[[Groups], list[Part]]


class SummaryAccumulator:
    """The Accumulator of GROUP, which makes a row of counts and aggregates for each group."""

    def __init__(self, leading: Leading, key_width: int, wanted: AggregateSpec, groups: Groups) -> None:
        self._leading, self._key_width, self._groups = leading, key_width, groups
        self._summary = GroupSummary(wanted)

    def add(self, batch: Batch, numbers: Ints, values: MeasuredValues) -> None:
        """Add the values that were read from some rows to the groups with these numbers."""
        self._summary.add(numbers, values, len(self._groups))

    def results(self) -> Iterator[Batch | Task]:
        """Yield the groups' rows: as one task, or in several batches if there are many."""
        if len(self._groups) > 2 * BATCH_ROWS:
            yield from self._batch().cut(BATCH_ROWS)
        else:
            yield self._batch

    def _batch(self) -> Batch:
        """Build a row for each group, ordered by bin, and within a bin by the text of the keys."""
        groups, count = self._groups, len(self._groups)
        leading, keys = self._leading(groups), groups.keys()
        columns = [*as_columns(keys, self._key_width), *self._summary.columns(count)]
        if not groups.is_divided:
            return Batch(count, [*leading, *columns])
        order = stable_order(sort_words(groups.bins()), keys)
        bins = groups.bins()[order]
        return Batch(count, [*(part.take(bins) for part in leading), *(part.take(order) for part in columns)])


class SortingOverflow:
    """The GroupOverflow of GROUP, which sorts the rows of the groups that the hash table has no room for.

    The sort is stable and can spill to disk. After it, each group is a run of neighbouring rows.
    """

    def __init__(
        self, stream: Stream, leading: Leading, keys: Sequence[int], wanted: AggregateSpec, groups: Groups
    ) -> None:
        self._stream, self._bin, self._key_width = stream, leading(groups), len(keys)
        read = range(len(stream.schema)) if wanted.count_distinct else [each.column for each in wanted.measures]
        columns = [*keys, *read]  # only these are sorted
        measures = [each._replace(column=columns.index(each.column)) for each in wanted.measures]
        self._selection, self._wanted = Selection(columns), wanted._replace(measures=measures)
        self._schema = Schema(stream.schema.pick(columns), False).with_declared_types()
        self._sort = ExternalSort(stream.context, RowOrder(self._schema, [SortKey(key) for key in range(len(keys))]))

    def add(self, batch: Batch) -> None:
        """Add rows to the sort, keeping only the columns that the keys and aggregates need."""
        self._sort.add(self._sort.order.keyed(batch.select(self._selection)))

    def results(self, accumulated: Iterable[Batch | Task]) -> Iterator[Batch | Task]:
        """Aggregate the sorted rows, and merge their results with the hash table's in the order of the keys."""

        def leading(groups: Groups) -> list[Part]:
            return [part.take(np.zeros(len(groups), np.int64)) for part in self._bin]

        start = partial(SummaryAccumulator, leading, self._key_width, self._wanted)
        spec = GroupingSpec(WholeBin.GENOME, range(self._key_width), True, self._wanted.read, start)
        runs = accumulate(self._stream.derive(self._schema, self._sort.drain()), spec)
        keys = Selection(range(len(self._bin), len(self._bin) + self._key_width))
        first = BatchBuffer(self._stream.derive(self._schema, accumulated).batches()).drain_joined()
        first_keys, done = keys.key(first), 0
        for batch in self._stream.derive(self._schema, runs).batches():
            stop = bisect_left(first_keys, keys.key(batch.slice(batch.size - 1, batch.size))[0], done)
            yield partial(_merged, keys, first.slice(done, stop), batch)
            done = stop
        yield from first.slice(done, first.size).cut(BATCH_ROWS)


def counted_at_positions(stream: Stream, name: str) -> Stream:
    """Reduce an ordered stream to its distinct rows, each with its count in a new column of this name."""
    keys, wanted = (
        range(2, len(stream.schema)),
        AggregateSpec(True, False, [], AggregateStyle(Lists.joined, False, False)),
    )
    start = partial(SummaryAccumulator, lambda groups: [groups.chromosomes, Numbers(groups.starts)], len(keys), wanted)
    return stream.derive(
        stream.schema.appended([name]), accumulate(stream, GroupingSpec(1, keys, False, wanted.read, start))
    )


def _merged(keys: Selection, first: Batch, second: Batch) -> Batch:
    if not first.size:
        return second
    return Batch.concat([first, second]).take(stable_order(stack([keys.key(first), keys.key(second)])))
