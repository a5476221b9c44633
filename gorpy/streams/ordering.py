"""What rows are sorted by, and sorting them in memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from gorpy.kernels.cells import Text
from gorpy.kernels.ordering import Keys, Sorter
from gorpy.kernels.render import Pile
from gorpy.streams.arrays import Ints, Words, sort_words
from gorpy.streams.batch import Batch
from gorpy.streams.columns import Lines
from gorpy.streams.header import Header
from gorpy.streams.stream import BATCH_BYTES

KeyColumn: TypeAlias = "Text | Words"

# What a sort needs for each row beside its text and keys: offsets, and the sorter's two copies of a word and a row.
SORTER_BYTES_A_ROW = 28


class SortKey(NamedTuple):
    column: int
    numeric: bool = False
    descending: bool = False


class Keyed(NamedTuple):
    """Rows as lines, with the columns that they are ordered by."""

    lines: Text
    columns: list[KeyColumn]


class RowOrder:
    """By chromosome and position in GOR context, and then by the keys or, if there are none, by the row's text."""

    def __init__(self, header: Header, keys: Sequence[SortKey] | None) -> None:
        self.header, self.by_text, self.sort_keys = header, not keys, keys or ()
        self.descending = [False] * header.fixed + [key.descending for key in self.sort_keys] + [False] * self.by_text

    def keyed(self, batch: Batch) -> Keyed:
        batch = batch.fitted()
        columns: list[KeyColumn] = []
        if self.header.genomic:
            columns += [batch.loci.chromosomes, sort_words(batch.loci.positions)]
        columns += [self._numbers(batch, key) if key.numeric else batch.text(key.column) for key in self.sort_keys]
        return Keyed(batch.spanning(), columns)

    def keys(self, rows: Keyed) -> Keys:
        return Keys([*rows.columns, rows.lines] if self.by_text else rows.columns, self.descending)

    def first(self, rows: Keyed, count: int) -> Keyed:
        """At least those that come first."""
        if count >= rows.lines.size:
            return rows
        chosen = Sorter(self.keys(rows)).order(0, count)
        return Keyed(rows.lines.take(chosen), [column.take(chosen) for column in rows.columns])

    def batch(self, lines: Text) -> Batch:
        return Batch(lines.size, [Lines(lines, len(self.header))] if self.header.names else [])

    def _numbers(self, batch: Batch, key: SortKey) -> Words:
        name = self.header.names[key.column]
        return sort_words(batch.doubles(key.column, name, "Leave out :n to sort it as text."))


class Heap:
    """Rows copied together, to be sorted. Memory is reserved for `room` bytes, and used only as rows come."""

    def __init__(self, order: RowOrder, room: int) -> None:
        self.order = order
        self.memory = 0
        self._room, self._row_room = room, room // 128
        self._lines = Pile(room, self._row_room)
        self._columns: list[Pile | list[Words]] = []

    def clear(self) -> None:
        """Use the memory again, once the sorted lines have been copied out."""
        self.memory = 0
        for held in (self._lines, *self._columns):
            held.clear()

    def add(self, rows: Keyed) -> None:
        self._columns = self._columns or [
            Pile(self._room * column.byte_count() // max(rows.lines.byte_count(), 1) + 4096, self._row_room)
            if isinstance(column, Text)
            else []
            for column in rows.columns
        ]
        self.memory += self._lines.add(rows.lines) + SORTER_BYTES_A_ROW * rows.lines.size
        for held, column in zip(self._columns, rows.columns, strict=True):
            if isinstance(held, Pile):
                assert isinstance(column, Text)
                self.memory += held.add(column) + 4 * column.size
            else:
                assert not isinstance(column, Text)
                held.append(column)
                self.memory += 2 * column.nbytes

    def sorted(self, batch_bytes: int = BATCH_BYTES) -> Iterator[Text]:
        """The lines in order, a batch at a time. Equal rows keep the order in which they came."""
        lines = self._lines.text()
        if lines.size:
            columns = [held.text() if isinstance(held, Pile) else np.concatenate(held) for held in self._columns]
            for held in self._columns:
                if isinstance(held, list):
                    held.clear()
            sorter = Sorter(self.order.keys(Keyed(lines, columns)))
            step = max(1, batch_bytes * lines.size // lines.byte_count())
            for start in range(0, lines.size, step):
                yield lines.take(sorter.order(start, min(start + step, lines.size)))


def stable_order(*columns: KeyColumn, descending: Sequence[bool] = ()) -> Ints:
    """The rows in the order of these columns, ascending by default."""
    return Sorter(Keys(columns, descending or [False] * len(columns))).order(0, len(columns[0]))
