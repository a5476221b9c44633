"""Read the rows of one side of a join as intervals."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np

from gorpy.data.arrays import Ints, rows_where
from gorpy.data.batch import Batch, Selection
from gorpy.data.cells import in_case
from gorpy.data.loci import Locus
from gorpy.data.schema import Schema
from gorpy.genome.ranges import Ends
from gorpy.genome.reads import READ_NAMES
from gorpy.kernels.genomics.alleles import ref_lengths
from gorpy.kernels.text.building import stack
from gorpy.kernels.text.cells import Text


class IntervalShape(Enum):
    """The kind of interval that a row stands for: a position, a segment, a variant or an aligned read."""

    SNP = "snp"  # [pos - 1, pos)
    SEG = "seg"  # [pos, stop)
    VAR = "var"  # [pos - 1, pos - 1 + the length of the reference allele)
    READ = "read"  # [pos - 1, end)


def holds_reads(schema: Schema) -> bool:
    """Tell whether the rows begin with a BAM's chromosome, Pos and End."""
    return schema.names[:3] == READ_NAMES[:3]


def checked_stops(batch: Batch, starts: Ints, stops: Ints, are_reads: bool) -> Ints:
    """Give the stops of segments. One that lies before its start is an error.

    But a read that is all clipped or inserted has its End just before its Pos, and is an empty segment.
    """
    if are_reads:
        stops = np.where(stops == starts - 1, starts, stops)
    cure = "If such rows lie on the minus strand, swap their start and stop, and then SORT genome."
    batch.refuse(stops < starts, "This segment stops before it starts.", cure)
    return stops


class JoinSide(NamedTuple):
    """The rules for reading the rows of one side of a join as intervals. `column` has the stop or the ref allele."""

    shape: IntervalShape
    column: int = 2
    keys: Sequence[int] = ()  # columns that must be equal too
    ignore_case: bool = False
    longest: int | None = None  # of a right side: how far before a left row its matches can start, if that is known
    has_reads: bool = False

    def for_schema(self, schema: Schema) -> JoinSide:
        """Return this side adapted to rows with that schema, noting whether they are reads."""
        return self._replace(has_reads=self.column == 2 and holds_reads(schema))

    def intervals(self, batch: Batch) -> Intervals:
        """Read a batch's rows as intervals, with their keys. A segment that stops before it starts is an error."""
        loci = batch.loci
        starts = loci.positions if self.shape is IntervalShape.SEG else loci.positions - 1
        if self.shape is IntervalShape.SNP:
            stops = loci.positions
        elif self.shape is IntervalShape.VAR:
            stops = starts + ref_lengths(batch.text(self.column))
        else:
            cure = "A seg side has its stop in column 3, or in the one that -lstop or -rstop names."
            stops = checked_stops(batch, starts, batch.integers(self.column, "stop", cure), self.has_reads)
        keys = Selection(self.keys).key(batch) if self.keys else None
        if keys is not None and self.ignore_case:
            keys = in_case(keys, upper=True)
        return Intervals(batch, loci.names, loci.bounds, starts, stops, keys)

    @property
    def ends(self) -> Ends:
        """The way that a seeker can tell where these rows end, in order to skip those that cannot match."""
        if self.shape is IntervalShape.SNP or self.longest is not None:
            return Ends.POSITION
        return Ends.THIRD_COLUMN if (self.shape, self.column) == (IntervalShape.SEG, 2) else Ends.UNKNOWN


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
