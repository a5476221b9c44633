"""Count the events of reads over the positions that no later read can reach."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gorpy.commands.reads._reads import Operations, Strings
from gorpy.kernels.cells import Text
from gorpy.kernels.keys import KeyTable
from gorpy.kernels.render import stack
from gorpy.kernels.running import running_maximum
from gorpy.kernels.strings import equal
from gorpy.streams.arrays import Ints, bounds_of, changes_in, rows_where, sort_words, spread
from gorpy.streams.loci import Locus
from gorpy.streams.ordering import stable_order
from gorpy.streams.ranges import FAR


class Events(NamedTuple):
    """The aligned, deleted and inserted stretches of some reads. An insertion has the length 1."""

    operations: Operations
    chromosomes: Text  # this and the others have a row for each read
    keys: Text
    bases: Strings | None
    qualities: Strings

    @property
    def size(self) -> int:
        return len(self.operations.reads)

    def between(self, firsts: Ints | int, stops: Ints | int) -> Events:
        """Each operation from its first position up to its stop."""
        each = self.operations
        starts = np.maximum(each.positions, firsts)
        lengths = np.minimum(each.positions + each.lengths, stops) - starts
        clipped = each._replace(lengths=lengths, positions=starts, offsets=each.offsets + starts - each.positions)
        return self._replace(operations=clipped.take(rows_where(lengths > 0)))

    def cut_at(self, locus: Locus) -> tuple[Events, Events]:
        """Before it and from it on. No read lies on a later chromosome."""
        is_there = equal(self.chromosomes, Text.constant(locus[0], self.chromosomes.size))[self.operations.reads]
        limits = np.where(is_there, locus[1], FAR)
        return self.between(-FAR, limits), self.between(limits, FAR)


def settled(pieces: Iterator[tuple[Events, Locus]]) -> Iterator[list[Events]]:
    """Each piece comes with its last read's locus. Gives, in input order, all the events of ever later positions."""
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
        groups = np.concatenate([names.add(each.chromosomes)[each.operations.reads] for each in pieces])
        ranks = stable_order(names.keys()).argsort()
        if is_keyed:
            groups = keys.add(stack([each.keys.take(each.operations.reads) for each in pieces]), groups)
            owners = keys.tags()
            ranks = stable_order(sort_words(ranks[owners]), keys.keys()).argsort()
        starts = np.concatenate([each.operations.positions for each in pieces])
        stops = starts + np.concatenate([each.operations.lengths for each in pieces])
        order = stable_order(sort_words(ranks[groups]), sort_words(starts))
        groups, starts = groups[order], starts[order]
        reaches, is_first = running_maximum(stops[order], changes_in(groups)), np.ones(len(order) + 1, np.bool_)
        is_first[1:-1] = (starts[1:] > reaches[:-1]) | (groups[1:] != groups[:-1])
        islands = rows_where(is_first)
        bounds = bounds_of(reaches[islands[1:] - 1] - starts[islands[:-1]])
        shifts = bounds[:-1] - starts[islands[:-1]]
        firsts = np.empty(len(order), np.int64)
        firsts[order] = starts + spread(shifts, islands)
        self.firsts = np.split(firsts, np.cumsum([each.size for each in pieces[:-1]], dtype=np.int64))
        self.positions: Ints = np.arange(bounds[-1]) - spread(shifts, bounds)
        numbers = spread(groups[islands[:-1]], bounds)
        self._name_numbers = owners[numbers] if is_keyed else numbers
        self._names = names.keys()
        self.chromosomes = (
            self._names.take(self._name_numbers) if names.size > 1 else Text.constant(self._names[0], len(numbers))
        )
        self.keys = keys.keys().take(numbers) if is_keyed else None

    def in_order(self, rows: Ints) -> Ints:
        """These places by chromosome, position and key."""
        if self.keys is None:
            return rows
        ranks = stable_order(self._names).argsort()[self._name_numbers[rows]]
        return rows[stable_order(sort_words(ranks), sort_words(self.positions[rows]))]
