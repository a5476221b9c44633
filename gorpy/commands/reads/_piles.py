"""Count the events of reads over the positions that no later read can reach."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gorpy.commands.reads._mates import Mates
from gorpy.commands.reads._reads import Operations
from gorpy.data.arrays import Bools, Ints, bounds_of, changes_in, rows_where, sort_words, spread, stretch_numbers
from gorpy.data.batch import Batch
from gorpy.data.loci import Loci, Locus
from gorpy.data.ordering import stable_order
from gorpy.genome.ranges import FAR
from gorpy.kernels.genomics.alignments import clipped
from gorpy.kernels.numbers.running import running_maximum
from gorpy.kernels.relational.keys import KeyTable
from gorpy.kernels.text.building import stack
from gorpy.kernels.text.cells import Text


class Events(NamedTuple):
    """The aligned, deleted and inserted stretches of some reads. An insertion has the length 1."""

    operations: Operations
    loci: Loci  # this and the others have a row for each read
    keys: Text
    bases: Text
    qualities: Text
    zero: int  # the byte that stands for the quality 0
    mates: Mates | None = None  # if overlapping ones are to count once

    @property
    def size(self) -> int:
        return len(self.operations.reads)

    def between(self, firsts: Ints, stops: Ints) -> Events:
        """Each read from its first position up to its stop."""
        return self._replace(operations=Operations(*clipped(self.operations, firsts, stops)))

    def on(self, chromosome: bytes, there: int, elsewhere: int) -> Ints:
        """One of these for each read."""
        values = np.full(self.keys.size, elsewhere)
        values[slice(*self.loci.run(chromosome))] = there
        return values

    def chromosome_numbers(self, names: KeyTable) -> Ints:
        """Of each operation."""
        bounds = self.loci.bounds
        return spread(names.add(self.loci.chromosomes.take(bounds[:-1])), self.operations.reads.searchsorted(bounds))

    def in_parts(self, last: Locus, is_keyed: bool, most: int) -> list[tuple[Events, Locus]]:
        """Runs of reads that cover about so many places, each with the locus that later reads start from."""
        each = self.operations
        covered = each.lengths if is_keyed else np.minimum(each.lengths[:-1], np.abs(np.diff(each.positions)))
        ends = covered.cumsum()
        reads = sorted({*each.reads[ends.searchsorted(np.arange(most, ends[-1:].sum(), most))].tolist()})
        bounds = [0, *each.reads.searchsorted(reads).tolist(), self.size]
        parts = (Operations(*(column[start:stop] for column in each)) for start, stop in pairwise(bounds))
        loci = [*map(self.loci.at, reads), last]
        return [(self._replace(operations=part), locus) for part, locus in zip(parts, loci, strict=True)]

    def in_slices(self, most: int) -> list[slice]:
        """Cut the operations into runs that have about so many bases."""
        ends = self.operations.lengths.cumsum()
        cuts = rows_where(np.diff(ends // most)) + 1
        return [slice(start, stop) for start, stop in pairwise([0, *cuts.tolist(), self.size])]

    def cut_at(self, locus: Locus) -> tuple[Events, Events]:
        """Before it and from it on. No operation lies on a later chromosome."""
        limits = self.on(*locus, FAR)
        return self.between(np.full_like(limits, -FAR), limits), self.between(limits, np.full_like(limits, FAR))


def settled(pieces: Iterator[tuple[Events, Locus]]) -> Iterator[list[Events]]:
    """No later read lies before a piece's locus. Gives, in input order, all the events of ever later positions."""
    held: list[Events] = []
    carried = fresh = 0
    reached = None
    for events, locus in pieces:
        held.append(events)
        fresh += events.size
        if fresh >= carried and locus != reached:  # so that what is carried costs no more than reading
            done, rest = zip(*(each.cut_at(locus) for each in held), strict=True)
            held, reached = [each for each in rest if each.size], locus
            carried, fresh = sum(each.size for each in held), 0
            yield [each for each in done if each.size]
    yield [each for each in held if each.size]


class Places:
    """A place for each position and group that the events cover, by chromosome, key and position."""

    def __init__(self, pieces: Sequence[Events], is_keyed: bool) -> None:
        names, keys = KeyTable(), KeyTable()
        groups = np.concatenate([each.chromosome_numbers(names) for each in pieces])
        ranks = stable_order(names.keys()).argsort()
        if is_keyed:
            groups = keys.add(stack([each.keys.take(each.operations.reads) for each in pieces]), groups)
            owners = keys.tags()
            ranks = stable_order(sort_words(ranks[owners]), keys.keys()).argsort()
        starts = np.concatenate([each.operations.positions for each in pieces])
        stops = starts + np.concatenate([each.operations.lengths for each in pieces])
        islands, founders, island_stops = _islands(ranks, groups, starts, stops)
        bounds = bounds_of(island_stops - starts[founders])
        shifts = bounds[:-1] - starts[founders]
        cuts = np.cumsum([each.size for each in pieces[:-1]], dtype=np.int64)
        self.firsts = np.split(starts + shifts.take(islands), cuts)
        self.positions: Ints = np.arange(-shifts[0], bounds[-1] - shifts[0])
        if len(shifts) > 1:
            self.positions -= spread(shifts - shifts[0], bounds)
        numbers = groups[founders]
        self.chromosomes = _spread_cells(names.keys(), owners[numbers] if is_keyed else numbers, bounds)
        self.keys = _spread_cells(keys.keys(), numbers, bounds) if is_keyed else None

    def in_order(self, batch: Batch, keep: Bools) -> Batch:
        """Of a row for each place, these by chromosome, position and key."""
        if self.keys is None:
            return batch.filter(keep)
        rows = rows_where(keep)
        return batch.take(rows[stable_order(self.chromosomes.take(rows), sort_words(self.positions[rows]))])


def _spread_cells(cells: Text, numbers: Ints, bounds: Ints) -> Text:
    return cells.take(spread(numbers, bounds)) if cells.size > 1 else Text.constant(cells[0], bounds[-1])


def _islands(ranks: Ints, groups: Ints, starts: Ints, stops: Ints) -> tuple[Ints, Ints, Ints]:
    """Cover stretches with islands, by their groups' ranks. Gives each stretch's island, and each island's first
    stretch and stop. Stretches that are longer in sum than their extent may as well be one, which saves sorting."""
    if len(ranks) == 1 and stops.max() - starts.min() <= stops.sum() - starts.sum():
        return np.zeros(len(starts), np.int64), starts.argmin(0, keepdims=True), stops.max(0, keepdims=True)
    order = stable_order(sort_words(ranks[groups]), sort_words(starts))
    groups, starts = groups[order], starts[order]
    reaches, is_first = running_maximum(stops[order], changes_in(groups)), np.ones(len(order) + 1, np.bool_)
    is_first[1:-1] = (starts[1:] > reaches[:-1]) | (groups[1:] != groups[:-1])
    bounds, islands = rows_where(is_first), np.empty(len(order), np.int64)
    islands[order] = stretch_numbers(bounds)
    return islands, order[bounds[:-1]], reaches[bounds[1:] - 1]
