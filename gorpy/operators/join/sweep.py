"""Pair the rows of two GOR streams whose intervals overlap.

The right side is read into a window, which holds only the rows that a later left row could still match. Left rows
are matched as soon as the window has passed their ends.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gorpy.data.arrays import Bools, Ints, spread, stretch_numbers
from gorpy.data.batch import Batch
from gorpy.data.loci import Locus
from gorpy.execution.stream import BATCH_BYTES, BATCH_ROWS, Stream
from gorpy.genome.ranges import Regions
from gorpy.kernels.relational.keys import KeyTable
from gorpy.kernels.relational.overlap import MAX_STEPS, Sweep, distances
from gorpy.kernels.text.cells import Text
from gorpy.operators.join.intervals import IntervalBuffer, Intervals, JoinSide
from gorpy.operators.join.name_check import NameCheck
from gorpy.operators.join.overlap_index import OverlapIndex

# Small scaffolds cost more to seek than to read. So a hint names only so many of a left batch's chromosomes, and
# the next ones are hinted only where a right batch holds few.
MAX_HINTED_CHROMOSOMES, FEW_CHROMOSOMES = 64, 16
# Counting goes match by match until there have been so many for each row of the window. An index is then cheaper.
MATCHES_BEFORE_INDEX = 32


Probes = tuple[Ints, Ints, Ints]  # for each left row: its group in a window, its start and its stop


class RightRows:
    """The window of a join: the right rows in memory, grouped by chromosome and key for matching."""

    def __init__(self, rows: Intervals) -> None:
        self.rows = rows
        self._used: Bools | None = None  # rows that may match only once, and have
        self._runs = {name: run for run, name in enumerate(rows.names)}
        groups, group_count = stretch_numbers(rows.bounds), len(rows.names)
        if rows.keys is not None:
            self._table = KeyTable()
            groups, group_count = self._table.add(rows.keys, groups), self._table.size
        self.own_groups, self._group_count = groups, group_count
        self.sweep = Sweep(groups, group_count, rows.starts, rows.stops)
        self._matches_left = MATCHES_BEFORE_INDEX * len(groups)

    @cached_property
    def _index(self) -> OverlapIndex:
        return OverlapIndex(self.own_groups, self._group_count, self.rows.starts, self.rows.stops)

    def counts(self, probes: Probes, max_count: int) -> Ints:
        """Count the matches of each left row, no further than `max_count`."""
        return self._tally(
            probes,
            lambda groups, starts, stops: self.sweep.counts(groups, starts, stops, max_count),
            lambda *rest: np.minimum(self._index.counts(*rest), max_count),
        )

    def covered(self, probes: Probes) -> Ints:
        """Count the matches of each left row, and in a second row how many of its bases they cover."""
        return self._tally(probes, self.sweep.covered, lambda *rest: self._index.covered(*rest))

    def _tally(self, probes: Probes, by_sweep: Callable[..., Ints], by_index: Callable[..., Ints]) -> Ints:
        """Answer for the left rows by short calls of the sweep, and by the index once there have been many matches."""
        found = [by_sweep(*probes)]
        done = found[0].shape[-1]
        while done < len(probes[0]):
            self._matches_left -= MAX_STEPS
            answer = by_sweep if self._matches_left > 0 else by_index
            found.append(answer(*(column[done:] for column in probes)))
            done += found[-1].shape[-1]
        return found[0] if len(found) == 1 else np.concatenate(found, axis=-1)

    def unused(self) -> Intervals:
        """Return the rows, with those that are used up made to end too early to match again."""
        if self._used is None:
            return self.rows
        return self.rows._replace(stops=np.where(self._used, -(2**63), self.rows.stops))

    def use(self, rows: Ints) -> Ints:
        """Mark these distinct rows as used up, and return those of them that were not yet."""
        if self._used is None:
            self._used = np.zeros(len(self.rows.starts), np.bool_)
        rows = rows[~self._used[rows]]
        self._used[rows] = True
        return rows

    def groups(self, left: Intervals, start: int, stop: int) -> Ints:
        """Return the window's group for the chromosome and key of each left row from `start` to `stop`, or -1."""
        first, last = int(left.bounds.searchsorted(start, "right")) - 1, int(left.bounds.searchsorted(stop))
        bounds = left.bounds[first : last + 1].copy()
        bounds[0], bounds[-1] = start, stop
        runs = spread(np.array([self._runs.get(name, -1) for name in left.names[first:last]]), bounds)
        return runs if left.keys is None else self._table.find(left.keys.slice(start, stop), runs)


class Pairs(NamedTuple):
    """Left rows with all their matches: pair i is row `lefts[i]` of `left` and row `rights[i]` of `right`."""

    left: Batch
    starts: Ints
    stops: Ints
    right: Intervals
    lefts: Ints
    rights: Ints

    def distances(self) -> Ints:
        """Return each pair's distance: 0 if the rows overlap, and negative if the right one lies before the left."""
        return distances(self.starts, self.stops, self.lefts, self.right.starts, self.right.stops, self.rights)


class JoinChunk(NamedTuple):
    """Some left rows, and a window that holds all their matches. It must be used before the next one is drawn."""

    left: Intervals
    start: int
    stop: int
    window: RightRows
    fuzz: int

    @property
    def batch(self) -> Batch:
        """The left rows of this chunk."""
        return self.left.batch.slice(self.start, self.stop)

    def counts(self, most: int = 2**62) -> Ints:
        """Count the matches of each left row, no further than `most`."""
        return self.window.counts(self.probes(), most)

    def pairs(self, once: bool = False) -> Iterator[Pairs]:
        """Yield the matches, a bounded number at a time. With `once`, a right row matches only its first left row."""
        sweep, left = self.window.sweep, self.left
        groups, starts, stops = self.probes()
        pair_bytes = left.batch.row_bytes() + self.window.rows.batch.row_bytes()
        max_pairs = min(BATCH_ROWS, 1 + 2 * BATCH_BYTES // pair_bytes)
        done = 0
        while done < len(groups):
            lefts, rights, count = sweep.pairs(groups[done:], starts[done:], stops[done:], max_pairs, once)
            if once:
                self.window.use(rights)
            rows = slice(self.start + done, self.start + done + count)
            batch = left.batch.slice(rows.start, rows.stop)
            yield Pairs(batch, left.starts[rows], left.stops[rows], self.window.rows, lefts, rights)
            done += count

    def probes(self) -> Probes:
        """Return each left row's group in the window, and its start and stop widened by the fuzz."""
        starts, stops = self.left.starts[self.start : self.stop], self.left.stops[self.start : self.stop]
        groups = self.window.groups(self.left, self.start, self.stop)
        return (groups, starts - self.fuzz, stops + self.fuzz) if self.fuzz else (groups, starts, stops)


def sweep_join(
    left: Stream,
    left_side: JoinSide,
    right: Stream,
    right_side: JoinSide,
    fuzz: int = 0,
    with_cells: bool = True,
    checks_names: bool = True,
) -> Iterator[JoinChunk]:
    """Yield every left row once, in order, in chunks with a window of the right rows that may overlap them.

    The order of both sides is checked. `fuzz` widens each left interval at both ends. A caller that only counts can
    clear `with_cells`, so that the right rows' cells are not held. `checks_names` applies a NameCheck.
    """
    reader = RightReader(right, right_side, with_cells)
    names = NameCheck(left, right)
    for rows in left.in_order().each(left_side.intervals):
        if checks_names:
            names.see_left(rows.names)
        done = hinted = 0  # left rows
        while done < len(rows.starts):
            stop = reader.first_unmet(rows, done, fuzz)
            if stop > done:
                yield JoinChunk(rows, done, stop, reader.window, fuzz)
                done = stop
                continue
            run = int(rows.bounds.searchsorted(done, "right")) - 1
            if done >= hinted and (not hinted or reader.has_long_chromosomes) and reader.verified:
                hinted = int(rows.bounds[min(run + MAX_HINTED_CHROMOSOMES, len(rows.names))])
                right.seeker.advance(_regions(rows, run, done, fuzz, right_side))
            reader.read_past((rows.names[run], int(rows.starts[done]) - fuzz), int(rows.stops[done]) + fuzz)
    if names.left:
        reader.finish()
        names.finish(reader.names)


class RightReader:
    """The reader of a join's right side, which moves a window along it and checks its order."""

    def __init__(self, stream: Stream, side: JoinSide, with_cells: bool) -> None:
        def intervals(batch: Batch) -> Intervals:
            rows = side.intervals(batch)
            return rows._replace(batch=batch.fitted() if with_cells else Batch(batch.size, ()))

        self._stream = stream
        self._pieces = stream.in_order().each(intervals)
        self.frontier: Locus | None = (b"", -(2**63))  # the start of the last row read; None at the end
        self.names: set[bytes] = set()
        self.has_long_chromosomes = True  # in the last batch
        none = np.empty(0, np.int64)
        no_rows = Batch(0, [Text.constant(b"", 0)] * len(stream.schema))
        keys = Text.of([]) if side.keys else None
        self._nothing = Intervals(no_rows, [], np.zeros(1, np.int64), none, none, keys)
        self.window = RightRows(self._nothing)

    @cached_property
    def verified(self) -> bool:
        """True if the right side's order is certain, so that rows may be skipped or left unread."""
        return self._stream.seeker.verify()

    def first_unmet(self, left: Intervals, start: int, fuzz: int) -> int:
        """Find the first left row, from `start` on, that a right row still unread could match."""
        if self.frontier is None:
            return len(left.starts)
        run = bisect_left(left.names, self.frontier[0])
        start = max(start, int(left.bounds[run]))
        if left.names[run : run + 1] != [self.frontier[0]] or start >= left.bounds[run + 1]:
            return start
        unmet = left.stops[start : left.bounds[run + 1]] > self.frontier[1] - fuzz
        first = int(unmet.argmax())
        return start + (first if unmet[first] else len(unmet))

    def read_past(self, start: Locus, stop: int) -> None:
        """Make a window for the left interval from `start` to `stop`, and those after it."""
        kept = self.window.unused().reaching(start)
        pieces = IntervalBuffer(kept)
        # Reading as many rows as are kept spreads the cost of copying those.
        wanted = len(kept.starts) if kept else 0
        for piece in self._pieces:
            self.names.update(piece.names)
            self.has_long_chromosomes = len(piece.names) <= FEW_CHROMOSOMES
            self.frontier = (piece.names[-1], int(piece.starts[-1]))
            if reaching := piece.reaching(start):
                pieces.add(reaching)
                wanted -= len(reaching.starts)
            if wanted <= 0 and self.frontier >= (start[0], stop):
                break
        else:
            self.frontier = None
        self.window = RightRows(pieces.joined() or self._nothing)

    def read_on(self, kept: Intervals | None) -> None:
        """Make a window of these rows and at least as many new ones."""
        pieces = IntervalBuffer(kept)
        wanted = len(kept.starts) if kept else 0
        self.frontier = None
        for piece in self._pieces:
            self.names.update(piece.names)
            pieces.add(piece)
            if (wanted := wanted - len(piece.starts)) <= 0:
                self.frontier = (piece.names[-1], int(piece.starts[-1]))
                break
        self.window = RightRows(pieces.joined() or self._nothing)

    def finish(self) -> None:
        """Read to the end unless the order is certain, since a misplaced row in the tail would be a lost match."""
        if not self.verified:
            for piece in self._pieces:
                self.names.update(piece.names)


def _regions(left: Intervals, run: int, start: int, fuzz: int, right: JoinSide) -> Regions:
    """Return the regions of the right side that the left rows from `start` on need. `run` is that row's chromosome."""
    chromosomes = []
    before = fuzz - 1 + (right.longest or 0)
    bounds = [start, *left.bounds[run + 1 : run + 1 + MAX_HINTED_CHROMOSOMES].tolist()]
    for name, (first, stop) in zip(left.names[run : run + MAX_HINTED_CHROMOSOMES], pairwise(bounds), strict=True):
        starts, stops = left.starts[first:stop], left.stops[first:stop]
        chromosomes.append((name, starts - before, np.maximum.accumulate(stops) + fuzz))
    return Regions(chromosomes, right.ends, onward=True)
