"""Divide a stream by the values of a column."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import groupby, pairwise
from operator import itemgetter

from gorpy.data.batch import Batch
from gorpy.execution.stream import Stream
from gorpy.kernels.relational.keys import KeyTable
from gorpy.operators.aggregate.bins import WholeBin, in_bins
from gorpy.operators.sort.external import ExternalSort
from gorpy.operators.sort.keys import RowOrder, SortKey


def runs_of(stream: Stream, column: int) -> Iterator[tuple[bytes, Stream]]:
    """Yield the value and the rows of each run with one value in the column. Read each run before drawing the next."""

    def runs(batch: Batch) -> list[tuple[bytes, Batch]]:
        values = batch.text(column)
        bounds = in_bins(batch, WholeBin.GENOME).cut_at_changes(values).bounds.tolist()
        return [(values[start], batch.slice(start, stop)) for start, stop in pairwise(bounds)]

    for value, pieces in groupby((run for each in stream.each(runs) for run in each), itemgetter(0)):
        yield value, stream.derive(stream.schema, (batch for _, batch in pieces))


def forks_of(stream: Stream, column: int, check: Callable[[bytes], object]) -> Iterator[tuple[bytes, Stream]]:
    """Yield each value of the column with all its rows, which keep their order.

    The rows are sorted by the value, so that one file at a time is open. `check` is called on all the values before the
    first is yielded.
    """
    sort = ExternalSort(stream.context, RowOrder(stream.schema.in_context(False), [SortKey(column)]))
    values = KeyTable()
    for rows, cells in stream.each(lambda batch: (sort.order.keyed(batch), batch.text(column))):
        known = values.size
        values.add(cells)
        for value in values.keys().slice(known, values.size).values():
            check(value)
        sort.add(rows)
    return runs_of(stream.derive(stream.schema, sort.drain()), column)
