"""A list of items for each row: what splitting cells gives, and what joining takes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gorpy.data.arrays import (
    Bools,
    Ints,
    bounds_of,
    first_rows,
    indices_within,
    rows_where,
    sort_words,
    stretch_numbers,
)
from gorpy.data.cells import filled
from gorpy.data.ordering import KeyColumn, stable_order
from gorpy.kernels.relational.keys import KeyTable
from gorpy.kernels.text.building import join_groups
from gorpy.kernels.text.cells import Text
from gorpy.kernels.text.substrings import split


class Lists(NamedTuple):
    """A list of text items for each row. Row i has the items between bounds i and i + 1."""

    items: Text
    bounds: Ints

    @staticmethod
    def split(text: Text, separator: bytes | Text = b",", most: int = 1 << 62) -> Lists:
        """Split each cell at the separator, into at most `most` items.

        Every piece counts, so an empty cell is one empty item. An empty separator gives the characters.
        """
        separators = Text.constant(separator, text.size) if isinstance(separator, bytes) else separator
        return Lists(*split(text, separators, most))

    @property
    def size(self) -> int:
        """The number of rows, which is the number of lists."""
        return len(self.bounds) - 1

    @property
    def counts(self) -> Ints:
        """The number of items in each list."""
        return self.bounds[1:] - self.bounds[:-1]

    @property
    def owners(self) -> Ints:
        """The row that each item belongs to."""
        return stretch_numbers(self.bounds)

    @property
    def places(self) -> Ints:
        """The index of each item within its list, from 0."""
        return indices_within(self.bounds)

    def holding(self, items: Text) -> Lists:
        """Return lists of the same lengths, with other items."""
        return Lists(items, self.bounds)

    def joined(self, separator: bytes | Text = b",") -> Text:
        """Join each list into one cell, with the separator between its items."""
        return join_groups(self.items, self.bounds, separator)

    def count_where(self, chosen: Bools) -> Ints:
        """Count for each list the items that the mask marks."""
        return np.diff(bounds_of(chosen.astype(np.int64))[self.bounds])

    def filter(self, keep: Bools) -> Lists:
        """Keep the items that the mask marks. Every row keeps its list, though that may become empty."""
        return Lists(self.items.take(rows_where(keep)), bounds_of(keep.astype(np.int64))[self.bounds])

    def first(self, counts: Ints) -> Lists:
        """Keep the first `counts` items of each list. No list may have fewer."""
        bounds = bounds_of(counts)
        if bounds[-1] == self.items.size:
            return self
        return Lists(self.items.take(np.arange(bounds[-1]) + (self.bounds[:-1] - bounds[:-1]).repeat(counts)), bounds)

    def at(self, places: Ints | int, fill: bytes = b"") -> Text:
        """Return the item at an index of each list, counted from 0, or the fill if there is none."""
        picks = self.bounds[:-1] + places
        rows = rows_where((picks >= self.bounds[:-1]) & (picks < self.bounds[1:]))
        if len(rows) == self.size:
            return self.items.take(picks)
        return filled(self.size, rows, self.items.take(picks[rows]), fill)

    def reversed(self) -> Lists:
        """Reverse the items of each list."""
        ends = (self.bounds[:-1] + self.bounds[1:] - 1).repeat(self.counts)
        return self.holding(self.items.take(ends - np.arange(self.items.size)))

    def sorted(self, *keys: KeyColumn, descending: bool = False) -> Lists:
        """Sort each list by keys, which have a value for each item. Ties keep their order."""
        order = stable_order(sort_words(self.owners), *keys, descending=[False, *[descending] * len(keys)])
        return self.holding(self.items.take(order))

    def numbered(self) -> Ints:
        """Give each item a number, which equal items of one list share. The numbers ascend by first appearance."""
        return KeyTable().add(self.items, self.owners)

    def distinct(self, numbers: Ints | None = None) -> Lists:
        """Keep the first of each list's equal items. `numbers` saves working out `numbered` again."""
        return self.filter(first_rows(self.numbered() if numbers is None else numbers))
