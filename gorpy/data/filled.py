"""The part that a left join adds: other rows' columns where there was a match, and a fill elsewhere."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gorpy.data.arrays import Bools, Ints, rows_where
from gorpy.data.batch import Batch
from gorpy.data.cells import filled
from gorpy.data.parts import BasePart, Part
from gorpy.kernels.text.cells import Text


class Filled(BasePart):
    """Columns that only some rows have. `present` has those rows' cells in order, and every other cell is `fill`.

    The cells stay in their own kind of part, which need not be able to hold the fill. If `present` has no rows, it
    needs no parts.
    """

    def __init__(self, present: Batch, is_present: Bools, fill: bytes, width: int) -> None:
        self._present, self._is_present, self._fill, self.width = present, is_present, fill, width
        self._text: Text | None = None
        self._places: Ints | None = None  # of the rows within `present`

    def text(self) -> Text:
        """Print the rows, or return the text that an earlier call printed."""
        if self._text is None:
            size, fills = len(self._is_present), b"\t".join([self._fill] * self.width)
            if self._present.size:
                self._text = filled(size, rows_where(self._is_present), self._present.joined_rows(), fills)
            else:
                self._text = Text.constant(fills, size)
        return self._text

    def columns(self, first: int, stop: int) -> Filled:
        """Return a run of columns, still unprinted."""
        if stop - first == self.width:
            return self
        present = Batch(self._present.size, self._present.between(first, stop))
        return Filled(present, self._is_present, self._fill, stop - first)

    def take(self, rows: Ints) -> Filled:
        """Return the rows with these numbers, still unprinted."""
        if self._places is None:
            self._places = self._is_present.cumsum() - 1
        is_present = self._is_present.take(rows)
        return Filled(self._present.take(self._places.take(rows[is_present])), is_present, self._fill, self.width)

    def slice(self, start: int, stop: int) -> Filled:
        """Return a run of rows, still unprinted."""
        return self.take(np.arange(start, stop))

    def byte_count(self) -> int:
        """Return about how many bytes the rows take as text."""
        absent = len(self._is_present) - self._present.size
        return self._present.byte_count() + absent * self.width * (len(self._fill) + 1)

    def held_bytes(self) -> int:
        """Return the bytes that the present cells take, and one for each row."""
        return self._present.held_bytes() + len(self._is_present)

    def compact(self) -> Filled:
        """Compact the present cells."""
        present = self._present.compact() if self._present.size else Batch(0, ())
        return self if present is self._present else Filled(present, self._is_present, self._fill, self.width)

    @staticmethod
    def concat(parts: Sequence[Part]) -> Filled | None:
        """Join parts of any kind, if those that have a fill have the same one."""
        fills = {part._fill for part in parts if isinstance(part, Filled)}
        if len(fills) > 1:
            return None
        presents, masks = [], []
        for part in parts:
            if isinstance(part, Filled):
                presents.append(part._present)
                masks.append(part._is_present)
            else:
                presents.append(Batch(len(part), [part]))
                masks.append(np.ones(len(part), np.bool_))
        presents = [batch for batch in presents if batch.size]
        present = Batch.concat(presents).compact() if presents else Batch(0, ())
        return Filled(present, np.concatenate(masks), fills.pop(), parts[0].width)

    def __len__(self) -> int:
        return len(self._is_present)
