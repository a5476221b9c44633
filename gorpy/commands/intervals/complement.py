"""The COMPLEMENT command, which finds the stretches that no segment covers."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Mapping

import numpy as np

from gorpy.commands.call import Call
from gorpy.commands.common.segments import SEGMENT_NAMES, require_columns
from gorpy.commands.declaration import Command
from gorpy.data.arrays import Ints, rows_where, spread
from gorpy.data.batch import Batch
from gorpy.data.parts import Numbers
from gorpy.errors import ResourceError
from gorpy.execution.seeker import KnownSeeker, SortedSeeker
from gorpy.execution.stream import Stream
from gorpy.genome.footprints import footprint_of
from gorpy.genome.names import ByChromosome, chromosome_key, is_usual, prefix_of, strip_prefix
from gorpy.genome.ranges import FAR
from gorpy.kernels.numbers.running import running_maximum
from gorpy.kernels.text.cells import Text
from gorpy.operators.join.intervals import Intervals, JoinSide
from gorpy.operators.rewinding import RewindableRows, cannot_reorder
from gorpy.plan.contract import BY_CHROMOSOME
from gorpy.plan.words import Role


def complement(call: Call) -> Stream:
    """Give the gaps between the input's segments, over all the chromosomes of the reference."""
    require_columns(call, "a stop")
    listed, part = call.context.genome.listed, call.within
    if listed is None:
        cure = "Give -reference FILE with a FASTA file, or -config FILE with a buildSizeFile."
        raise ResourceError("This needs the lengths of the reference's chromosomes.", cure)
    if part and (part.start > 0 or part.stop < FAR or part.onward):
        raise call.misuse("It needs whole chromosomes, but a range within one is pushed into this query.")
    side = JoinSide(footprint_of(call.schema))

    def batches() -> Iterator[Batch]:
        rows = RewindableRows(call.stream, side.intervals)
        # Most inputs start with chr, as their reference does, and need not be read ahead.
        agrees = rows.listed is None and prefix_of(rows.first_name() or b"") == b"chr" and b"chr1" in [*listed]
        sizes = _sizes_named_like(set() if agrees else rows.names(), listed)
        only = part and part.settled(KnownSeeker({*sizes}))
        gaps = GapFinder(
            {name: size for name, size in sizes.items() if not only or (only.names(name) and only.start < FAR)}
        )
        yield from map(gaps.before, rows)
        yield gaps.rest()

    return call.stream.derive(call.schema.rebuilt(SEGMENT_NAMES), batches(), SortedSeeker())


def _sizes_named_like(names: set[bytes], listed: Mapping[bytes, int]) -> dict[bytes, int]:
    """Return the listed sizes under the input's names. A chromosome that it lacks is spelt as its others are."""
    sizes = {name: listed[name] for name in names if name in listed}
    ours, theirs = ({prefix_of(name) for name in each if is_usual(name)} for each in (names, listed))
    is_restyled = bool(ours) and ours.isdisjoint(theirs)
    spelling = ByChromosome(dict(listed)).spelling
    taken = {*map(spelling, sizes)}

    def restyled(name: bytes) -> bytes:
        if not (is_restyled and is_usual(name)):
            return name
        return max(ours) + chromosome_key(name) if max(ours) else strip_prefix(name)

    return {restyled(name): size for name, size in listed.items() if name not in taken} | sizes


class GapFinder:
    """A finder of the gaps between ordered segments, on all the chromosomes of `sizes`.

    Each chromosome ends with a segment at its length, so that its last gap is like the others.
    """

    def __init__(self, sizes: Mapping[bytes, int]) -> None:
        self._sizes, self._names = ByChromosome(sizes), sorted(sizes)
        self._cells, self._lengths = Text.of(self._names), np.array([sizes[name] for name in self._names], np.int64)
        self._numbers = {name: number for number, name in enumerate(self._names)}
        self._current = self._reach = 0

    def before(self, rows: Intervals) -> Batch:
        """Take in the next segments, and return the new gaps that lie before the last one's start."""
        for name in rows.names:
            if (other := self._sizes.spelling(name)) not in (None, name):
                raise cannot_reorder(name, other)
        numbers = spread(np.array([self._numbers.get(name, -1) for name in rows.names]), rows.bounds)
        kept = rows_where((numbers >= 0) & (rows.stops > rows.starts))
        return self._gaps(numbers[kept], rows.starts[kept], rows.stops[kept], bisect_left(self._names, rows.names[-1]))

    def rest(self) -> Batch:
        """Return the gaps after the last segment, including all of each later chromosome."""
        none = np.empty(0, np.int64)
        return self._gaps(none, none, none, len(self._names))

    def _gaps(self, numbers: Ints, starts: Ints, stops: Ints, last: int) -> Batch:
        """Return the gaps before these segments, and finish the chromosomes before number `last`."""
        ended = np.arange(self._current, last)
        places = numbers.searchsorted(ended, "right")
        numbers = np.insert(numbers, places, ended)
        starts, stops = (np.insert(each, places, self._lengths[ended]) for each in (starts, stops))
        bounds = np.concatenate([[0], places + np.arange(1, len(ended) + 1), [len(numbers)]])
        stops[: bounds[1]] = np.maximum(stops[: bounds[1]], self._reach)
        reaches = np.append(self._reach, running_maximum(stops, bounds)).clip(0)
        reaches[bounds[1:-1]] = 0
        self._current, self._reach = last, int(reaches[-1])
        starts = np.minimum(starts, self._lengths[numbers])
        rows = rows_where(starts > reaches[:-1])
        return Batch(len(rows), [self._cells.take(numbers[rows]), Numbers(reaches[rows]), Numbers(starts[rows])])


COMMAND = Command(
    "COMPLEMENT",
    """The parts of the reference's chromosomes that no segment covers.

    It needs their lengths: a FASTA reference, or the config's buildSizeFile.""",
    complement,
    role=Role.GOR_STEP,
    contract=BY_CHROMOSOME,
    examples=["gor #genes# | complement | top 3"],
)
