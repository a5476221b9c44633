"""Find the rows of a table by key: all of it held in a hash table, or streamed beside an input in the same order."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from gorpy.data.arrays import Ints, group_bounds, rows_where, sort_words
from gorpy.data.batch import Batch
from gorpy.data.lists import Lists
from gorpy.data.ordering import stable_order
from gorpy.errors import excerpt
from gorpy.execution.stream import Stream
from gorpy.kernels.relational.keys import KeyTable
from gorpy.kernels.text.cells import Text, TextBuilder
from gorpy.kernels.text.strings import compare


class Entries(NamedTuple):
    """Rows of a lookup table, as keys and values. A value may span several columns."""

    keys: Text
    values: Text

    def slice(self, start: int, stop: int) -> Entries:
        """Return the entries from `start` up to `stop`."""
        return Entries(self.keys.slice(start, stop), self.values.slice(start, stop))

    def take(self, rows: Ints) -> Entries:
        """Return the entries at these indices."""
        return Entries(self.keys.take(rows), self.values.take(rows))


class Lookup:
    """A hash table of entries. `values` has a list for each key's number, in the order of the table's rows."""

    def __init__(self, pieces: Iterable[Entries]) -> None:
        self._keys, builder = KeyTable(), TextBuilder(0, 0)
        added = [np.empty(0, np.int64)]
        for keys, values in pieces:
            added.append(self._keys.add(keys))
            builder.add(values)
        values = builder.text()
        self.is_unique = values.size == self._keys.size
        if self.is_unique:
            self.values = Lists(values, np.arange(values.size + 1))
        else:
            numbers = np.concatenate(added)
            self.values = Lists(values.take(stable_order(sort_words(numbers))), group_bounds(numbers))

    def find(self, keys: Text) -> Ints:
        """Return each key's number in `values`, or -1 if the table lacks it."""
        return self._keys.find(keys)


def ascending(stream: Stream, key: Callable[[Batch], Text], side: str) -> Iterator[tuple[Batch, Text]]:
    """Yield each batch with its keys. A key that is less than the one before is an error, which names the `side`."""

    def work(batch: Batch) -> tuple[Batch, Text, Ints]:
        keys = key(batch)
        return batch, keys, 1 + rows_where(compare(keys.slice(0, keys.size - 1), keys.slice(1, keys.size)) > 0)

    last = b""
    for batch, keys, steps_down in stream.each(work):
        for row in [0] if keys[0] < last else steps_down[:1].tolist():
            if row:
                yield batch.slice(0, row), keys.slice(0, row)
            before = keys[row - 1] if row else last
            problem = f"The {side} is not in order of its key: '{excerpt(keys[row])}' comes after '{excerpt(before)}'."
            raise batch.error(row, problem, "Sort it by the key, or leave out -ordered.")
        last = keys[keys.size - 1]
        yield batch, keys


def merge_lookups(rows: Iterator[tuple[Batch, Text]], table: Iterator[Entries]) -> Iterator[tuple[Batch, Text, Lookup]]:
    """Yield each batch of ascending keys with a Lookup of the entries that it needs from an ascending table."""
    pending: list[Entries] = []  # the entries from the last key on, which the next batch may need too

    def needed(keys: Text) -> Iterator[Entries]:
        """Yield the entries for these keys. The Lookup copies each piece at once, so none keeps its buffer alive."""
        wanted, last = KeyTable(), keys[keys.size - 1]
        wanted.add(keys)
        earlier, pending[:] = pending[:], []
        for piece in chain(earlier, table):
            size, stop = piece.keys.size, bisect_right(piece.keys, last)
            yield piece.take(rows_where(wanted.find(piece.keys.slice(0, stop)) >= 0))
            if (start := bisect_left(piece.keys, last)) < size:
                pending.append(piece.slice(start, size))
            if stop < size:
                break

    for batch, keys in rows:
        yield batch, keys, Lookup(needed(keys))
    for _ in table:  # a misplaced entry in the tail would be a lost match
        pass
