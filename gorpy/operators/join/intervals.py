"""Read the rows of one side of a join as intervals."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gorpy.data.arrays import Ints, rows_where
from gorpy.data.batch import Batch, Selection
from gorpy.data.cells import in_case
from gorpy.data.loci import Locus
from gorpy.genome.footprints import Footprint
from gorpy.genome.ranges import Ends
from gorpy.kernels.text.building import stack
from gorpy.kernels.text.cells import Text


class JoinSide(NamedTuple):
    """The rules for reading the rows of one side of a join as intervals with keys."""

    footprint: Footprint
    keys: Sequence[int] = ()  # columns that must be equal too
    ignore_case: bool = False
    longest: int | None = None  # of a right side: how far before a left row its matches can start, if that is known

    def intervals(self, batch: Batch) -> Intervals:
        """Read a batch's rows as intervals, with their keys."""
        starts, stops = self.footprint.intervals(batch)
        keys = Selection(self.keys).key(batch) if self.keys else None
        if keys is not None and self.ignore_case:
            keys = in_case(keys, upper=True)
        return Intervals(batch, batch.loci.names, batch.loci.bounds, starts, stops, keys)

    @property
    def ends(self) -> Ends:
        """The way that a seeker can tell where these rows end, in order to skip those that cannot match."""
        return self.footprint.ends if self.longest is None else Ends.POSITION


class Intervals(NamedTuple):
    """Ordered rows as zero-based, half-open intervals. `names` and `bounds` give their runs of chromosomes."""

    batch: Batch
    names: list[bytes]
    bounds: Ints
    starts: Ints
    stops: Ints
    keys: Text | None

    def reaching(self, locus: Locus) -> Intervals | None:
        """Return the rows that end after the locus, or None if there are none."""
        run = bisect_left(self.names, locus[0])
        start = stop = self.bounds[run]
        if self.names[run : run + 1] == [locus[0]]:
            stop = self.bounds[run + 1]
        reaching = start + rows_where(self.stops[start:stop] > locus[1])
        return self.take(np.concatenate([reaching, np.arange(stop, self.bounds[-1])]))

    def take(self, rows: Ints) -> Intervals | None:
        """Give these ascending rows; None if there are none."""
        if len(rows) in (0, len(self.starts)):
            return self if len(rows) else None
        run = int(self.bounds.searchsorted(rows[0], "right")) - 1
        bounds, keys = rows.searchsorted(self.bounds[run:]), None if self.keys is None else self.keys.take(rows)
        return Intervals(self.batch.take(rows), self.names[run:], bounds, self.starts[rows], self.stops[rows], keys)

    def to_hold(self, others: int) -> Intervals:
        """Prepare these rows to be held beside so many `others`, as `Batch.to_hold` does, and their keys too."""
        keys = None if self.keys is None else Batch(self.keys.size, [self.keys]).to_hold(others).joined_rows()
        return self._replace(batch=self.batch.to_hold(others), keys=keys)

    @staticmethod
    def concat(pieces: Sequence[Intervals]) -> Intervals:
        """Join consecutive pieces into one, merging the runs of a chromosome that goes on from one to the next."""
        if len(pieces) == 1:
            return pieces[0]
        names: list[bytes] = []
        bounds = []
        size = 0
        for piece in pieces:
            continues = int(names[-1:] == piece.names[:1])
            names += piece.names[continues:]
            bounds.append(piece.bounds[continues:-1] + size)
            size += len(piece.starts)
        keys = [piece.keys for piece in pieces if piece.keys is not None]
        return Intervals(
            Batch.concat([piece.batch for piece in pieces]),
            names,
            np.concatenate([*bounds, [size]]),
            np.concatenate([piece.starts for piece in pieces]),
            np.concatenate([piece.stops for piece in pieces]),
            stack(keys) if keys else None,
        )
