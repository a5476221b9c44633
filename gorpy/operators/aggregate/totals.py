"""The tables in which kernels keep running totals for each group."""

from __future__ import annotations

import numpy as np

from gorpy.data.arrays import Array


class Totals:
    """A row of numbers for each group, which grows as groups appear."""

    def __init__(self, initial: Array) -> None:
        self._initial = initial
        self._table = np.empty((0, len(initial)), initial.dtype)

    def of(self, groups: int) -> Array:
        """Return a writable view of the rows of so many groups. New groups start with the initial values."""
        if groups > len(self._table):
            grown = np.empty((max(groups, 2 * len(self._table)), len(self._initial)), self._initial.dtype)
            grown[: len(self._table)] = self._table
            grown[len(self._table) :] = self._initial
            self._table = grown
        return self._table[:groups]
