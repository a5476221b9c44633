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
from gorpy.errors import DataError, ResourceError, excerpt
from gorpy.execution.seeker import SortedSeeker
from gorpy.execution.stream import Stream
from gorpy.genome.footprints import footprint_of
from gorpy.genome.names import add_prefix_if_human, other_spellings, strip_prefix
from gorpy.genome.ranges import FAR
from gorpy.kernels.numbers.running import running_maximum
from gorpy.kernels.text.cells import Text
from gorpy.operators.join.intervals import Intervals, JoinSide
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
        gaps = None
        for rows in call.stream.each(side.intervals):
            gaps = gaps or GapFinder(
                _sizes_named_like(rows.names[0], listed, call.context.genome.sizes), part and part.chromosome
            )
            yield gaps.before(rows)
        yield (gaps or GapFinder(listed, part and part.chromosome)).rest()

    return call.stream.derive(call.schema.rebuilt(SEGMENT_NAMES), batches(), SortedSeeker())


def _sizes_named_like(name: bytes, listed: Mapping[bytes, int], served: Mapping[bytes, int]) -> Mapping[bytes, int]:
    """Return the listed sizes under names in the style of `name`. A FASTA file serves them with and without chr."""
    if name in listed or name not in served:
        return listed
    rename = add_prefix_if_human if name.startswith(b"chr") else strip_prefix
    return {rename(key): size for key, size in listed.items()}


class GapFinder:
    """A finder of the gaps between ordered segments, on all chromosomes of `sizes` or `only` on one.

    Each chromosome ends with a segment at its length, so that its last gap is like the others.
    """

    def __init__(self, sizes: Mapping[bytes, int], only: bytes | None) -> None:
        self._sizes, self._names = sizes, sorted(name for name in sizes if only in (None, name))
        self._cells, self._lengths = Text.of(self._names), np.array([sizes[name] for name in self._names], np.int64)
        self._numbers = {name: number for number, name in enumerate(self._names)}
        self._current = self._reach = 0

    def before(self, rows: Intervals) -> Batch:
        """Take in the next segments, and return the new gaps that lie before the last one's start."""
        for name in rows.names:
            if name in self._sizes:
                continue
            for other in other_spellings(name) & self._sizes.keys():
                problem = (
                    f"The rows have {excerpt(name)}, but the reference has {excerpt(other)}: they differ by the prefix."
                )
                raise DataError(problem, "Read them with -chr add or -chr strip.")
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
