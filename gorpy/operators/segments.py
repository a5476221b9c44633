"""Work through ordered segments in rounds, carrying over only those that later ones can still affect."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gorpy.data.arrays import Ints, changes_in, rows_where, sort_words, stretch_numbers
from gorpy.data.batch import Batch
from gorpy.data.holding import FEW_HELD
from gorpy.data.loci import Locus
from gorpy.data.ordering import stable_order
from gorpy.execution.stream import Stream
from gorpy.genome.ranges import FAR
from gorpy.kernels.relational.keys import KeyTable
from gorpy.kernels.relational.loci import find_runs
from gorpy.kernels.text.building import stack
from gorpy.kernels.text.cells import Text
from gorpy.operators.sort.streams import sorted_as_settled


class Segments(NamedTuple):
    """A set of segments, each with a chromosome, a key, a start, a stop and a weight."""

    chromosomes: Text
    keys: Text
    starts: Ints
    stops: Ints
    weights: Ints

    @property
    def size(self) -> int:
        """The number of segments."""
        return len(self.starts)

    def take(self, rows: Ints) -> Segments:
        """Return the segments at these indices."""
        return Segments(
            self.chromosomes.take(rows), self.keys.take(rows), self.starts[rows], self.stops[rows], self.weights[rows]
        )

    @staticmethod
    def concat(pieces: Sequence[Segments]) -> Segments:
        """Join several sets of segments into one, in the order given."""
        chromosomes, keys, starts, stops, weights = zip(*pieces, strict=True)
        return Segments(stack(chromosomes), stack(keys), *map(np.concatenate, (starts, stops, weights)))


class Round(NamedTuple):
    """Segments, each with the number of its chromosome and key, and the least start that a later one there can have."""

    segments: Segments
    groups: Ints
    frontiers: Ints


# Gives what is finished, and what is to be carried over.
Step = Callable[[Round], tuple[Iterable[Segments], Segments]]


def in_rounds(
    stream: Stream,
    pieces: Iterator[tuple[Segments, int]],
    step: Step,
    is_keyed: bool,
    build: Callable[[Segments], Batch],
) -> Iterator[Batch]:
    """Run `step` over pieces of ordered segments, and yield the batches that `build` makes of the finished ones.

    Each piece comes with its frontier: the least start that a later segment on its last chromosome can have. If
    `is_keyed`, the output, which must have the stream's schema, is sorted.
    """
    rounds = ((map(build, done), settled) for done, settled in _rounds(pieces, step, is_keyed))
    return sorted_as_settled(stream, rounds) if is_keyed else (batch for batches, _ in rounds for batch in batches)


def finished_segments(pieces: Iterator[tuple[Segments, int]], step: Step) -> Iterator[Segments]:
    """Run `step` as `in_rounds` does, for segments without keys, and yield the finished segments themselves."""
    return (segments for done, _ in _rounds(pieces, step, False) for segments in done)


def depths(given: Round) -> tuple[Iterable[Segments], Segments]:
    """Sum the weights of the segments between every two neighbouring ends. This is a Step for `in_rounds`.

    A group's weights add up to nothing by its last end, so one running sum serves all the groups.
    """
    segments, groups, frontiers = given
    points, owners = np.concatenate([segments.starts, segments.stops]), np.tile(groups, 2)
    order = stable_order(sort_words(owners), sort_words(points))
    lasts = changes_in(owners[order], points[order])[1:] - 1
    sums = np.concatenate([segments.weights, -segments.weights])[order].cumsum()[lasts]
    cuts, rows = points[order[lasts]], order[lasts] % segments.size
    is_final = cuts <= frontiers[rows]
    done = rows_where((sums[:-1] != 0) & is_final[1:])
    finished = segments.take(rows[done])._replace(starts=cuts[done], stops=cuts[done + 1], weights=sums[done])
    reached = np.full(groups.max() + 1, -FAR)
    np.maximum.at(reached, groups[rows[is_final]], cuts[is_final])
    rest = segments._replace(starts=np.maximum(segments.starts, reached[groups]))
    return [finished], rest.take(rows_where(segments.stops > frontiers))


def _rounds(
    pieces: Iterator[tuple[Segments, int]], step: Step, is_keyed: bool
) -> Iterator[tuple[Iterable[Segments], Locus]]:
    def run(segments: Segments, frontier: int) -> tuple[Iterable[Segments], Segments]:
        runs = stretch_numbers(find_runs(segments.chromosomes, segments.starts)[0])
        groups = KeyTable().add(segments.keys, runs) if is_keyed else runs
        return step(Round(segments, groups, np.where(runs == runs[-1], frontier, FAR)))

    held: list[Segments] = []
    carried = fresh = 0
    for piece, frontier in pieces:
        held.append(piece)
        fresh += piece.size
        if fresh >= carried:  # so that working on what is carried costs no more than reading
            done, rest = run(Segments.concat(held), frontier)
            yield done, (piece.chromosomes[piece.size - 1], int(rest.starts.min(initial=frontier)))
            held, carried, fresh = [rest], rest.size, 0
        elif len(held) > FEW_HELD:  # as in a BatchBuffer, which cannot hold segments
            held[-1] = piece._replace(chromosomes=piece.chromosomes.compact(), keys=piece.keys.compact())
    if carried + fresh:
        yield run(Segments.concat(held), FAR)[0], (b"", 0)
