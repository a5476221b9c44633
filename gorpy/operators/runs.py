"""Batches that hold whole positions, or whole runs of a key; and the variants within them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from gorpy.data.arrays import Ints, bounds_of, first_rows, grouped, rows_where, sort_words, stretch_numbers
from gorpy.data.batch import Batch, Selection
from gorpy.data.holding import BatchBuffer
from gorpy.data.ordering import stable_order
from gorpy.execution.stream import Stream
from gorpy.kernels.relational.keys import KeyTable
from gorpy.kernels.text.building import stack
from gorpy.kernels.text.strings import equal
from gorpy.operators.aggregate.bins import Binned, WholeBin, in_bins
from gorpy.operators.sort.keys import SortKey
from gorpy.operators.sort.streams import sorted_all


def whole_runs(stream: Stream, keys: Sequence[int] = ()) -> Iterator[Binned]:
    """Yield batches that each hold only whole runs, with a bin for each run.

    A run is the neighbouring rows with one position and key. A NOR table has one position.
    """

    def runs(batch: Batch) -> Binned:
        binned = in_bins(batch.fitted(), 1 if stream.schema.genomic else WholeBin.GENOME)
        return binned.cut_at_changes(Selection(keys).key(batch)) if keys else binned

    def label(run: Binned) -> tuple[bytes, int, bytes]:
        return run.chromosomes[0], int(run.starts[0]), Selection(keys).key(run.batch.slice(0, 1))[0]

    first: Binned | None = None  # the first piece of a run that may go on
    later = BatchBuffer()  # and its further rows
    for binned in stream.each(runs):
        count, goes_on = len(binned.starts), first is not None and label(first) == label(binned)
        if goes_on and count == 1:
            later.add(binned.batch)
            continue
        if first:
            yield _joined(first, later, binned.bins(0, count - 1), goes_on)
        elif count > 1:
            yield binned.bins(0, count - 1)
        first = binned.bins(count - 1, count)
    if first:
        yield _joined(first, later, first.bins(0, 0), False)


def _joined(first: Binned, later: BatchBuffer, rest: Binned, goes_on: bool) -> Binned:
    """Join the held pieces of a run to the rest of a batch, since copying that costs less than one more batch would."""
    batches = [batch for batch in [first.batch, *later.drain(), rest.batch] if batch.size]
    batch, edges = Batch.concat(batches), bounds_of(np.array([each.size for each in batches]))
    origins = [each.origin for each in batches]

    def origin(row: int) -> str:
        at = int(edges.searchsorted(row, "right")) - 1
        return own(row - int(edges[at])) if (own := origins[at]) else "a nested query"

    bounds = np.append(0, rest.bounds[int(goes_on) :] + batch.size - rest.batch.size)
    chromosomes = stack([first.chromosomes, rest.chromosomes.slice(int(goes_on), len(rest.starts))])
    starts = np.append(first.starts, rest.starts[int(goes_on) :])
    return Binned(Batch(batch.size, batch.parts, origin if any(origins) else None), bounds, chromosomes, starts)


class VariantRows(NamedTuple):
    """Rows that each belong to one variant: a position and a key. The variants are numbered in the order of those."""

    batch: Batch
    numbers: Ints
    firsts: Ints  # each one's first row

    @staticmethod
    def of(binned: Binned, keys: Sequence[int]) -> VariantRows:
        """Number the variants of rows that are binned by position, telling them apart by the key columns."""
        runs = stretch_numbers(binned.bounds)
        key = Selection(keys).key(binned.batch)
        if len(runs) == len(binned.starts) or equal(key, key.take(binned.bounds[runs])).all():
            return VariantRows(binned.batch, runs, binned.bounds[:-1])
        table = KeyTable()
        numbers = table.add(key, runs)
        order = stable_order(sort_words(table.tags()), table.keys())
        return VariantRows(binned.batch, order.argsort()[numbers], rows_where(first_rows(numbers))[order])

    def cut(self, max_variants: int) -> Iterator[VariantRows]:
        """Yield the rows of at most `max_variants` variants at a time. The rows of each variant keep their order."""
        if len(self.firsts) <= max_variants:
            yield self
            return
        order, bounds = grouped(self.numbers)
        for first in range(0, len(self.firsts), max_variants):
            own = bounds[first : first + max_variants + 1]
            yield VariantRows(
                self.batch.take(order[own[0] : own[-1]]), stretch_numbers(own - own[0]), own[:-1] - own[0]
            )

    def columns(self, columns: Sequence[int]) -> Batch:
        """Return these columns of each variant's first row."""
        return self.batch.take(self.firsts).select(Selection(columns))


def in_variants(stream: Stream, keys: Sequence[int]) -> Iterator[VariantRows]:
    """Yield a stream's rows in batches of whole variants.

    GOR rows must be in order. NOR rows are sorted by the key, so that they need not all be held.
    """
    if stream.schema.genomic or not keys:
        return stream.context.workers.run(partial(VariantRows.of, each, keys) for each in whole_runs(stream))
    return (VariantRows.of(each, ()) for each in whole_runs(sorted_all(stream, [*map(SortKey, keys)]), keys))
