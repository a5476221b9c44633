"""The chromosomes and positions of a batch's rows."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property

from gorpy.data.arrays import Ints
from gorpy.errors import excerpt
from gorpy.kernels.relational.loci import find_runs
from gorpy.kernels.text.cells import Text

# A chromosome and a position. Tuples compare in genomic order.
Locus = tuple[bytes, int]


def format_locus(locus: Locus) -> str:
    """Format a locus for a message, as in chr1:100."""
    return f"{excerpt(locus[0])}:{locus[1]}"


class Loci:
    """Each row's chromosome and position, and the runs of rows that lie on one chromosome.

    Run i lies between `bounds` i and i + 1. `disorder` is the first row that is out of genomic order, or -1.
    """

    def __init__(self, chromosomes: Text, positions: Ints) -> None:
        self.chromosomes, self.positions = chromosomes, positions
        self.bounds, self.disorder = find_runs(chromosomes, positions)

    @cached_property
    def names(self) -> list[bytes]:
        """The chromosome of each run."""
        return self.chromosomes.take(self.bounds[:-1]).values()

    def runs(self) -> Iterator[tuple[bytes, int, int]]:
        """Yield each run's chromosome, and the rows at which it starts and stops."""
        return zip(self.names, self.bounds[:-1].tolist(), self.bounds[1:].tolist(), strict=True)

    def at(self, row: int) -> Locus:
        """Return one row's chromosome and position."""
        return self.chromosomes[row], int(self.positions[row])

    @property
    def last(self) -> Locus:
        """The locus of the last row."""
        return self.at(len(self.positions) - 1)

    def run(self, chromosome: bytes) -> tuple[int, int]:
        """Find the start and stop of a chromosome's rows, which are equal if it has none. The rows must be in order."""
        index = bisect_left(self.names, chromosome)
        start = int(self.bounds[index])
        if index < len(self.names) and self.names[index] == chromosome:
            return start, int(self.bounds[index + 1])
        return start, start

    def count_before(self, locus: Locus) -> int:
        """Count the rows that lie before the locus. The rows must be in order."""
        start, stop = self.run(locus[0])
        return start + int(self.positions[start:stop].searchsorted(locus[1]))
