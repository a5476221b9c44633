"""Where the rows of a batch lie in the genome."""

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
    return f"{excerpt(locus[0])}:{locus[1]}"


class Loci:
    """Each row's position, and the runs of rows on one chromosome: run i lies between bounds i and i + 1."""

    def __init__(self, chromosomes: Text, positions: Ints) -> None:
        self.chromosomes, self.positions = chromosomes, positions
        self.bounds, self.disorder = find_runs(chromosomes, positions)

    @cached_property
    def names(self) -> list[bytes]:
        return self.chromosomes.take(self.bounds[:-1]).values()

    def runs(self) -> Iterator[tuple[bytes, int, int]]:
        """Each run's chromosome, start and stop."""
        return zip(self.names, self.bounds[:-1].tolist(), self.bounds[1:].tolist(), strict=True)

    def at(self, row: int) -> Locus:
        return self.chromosomes[row], int(self.positions[row])

    @property
    def last(self) -> Locus:
        return self.at(len(self.positions) - 1)

    def run(self, chromosome: bytes) -> tuple[int, int]:
        """Among ordered rows, the start and stop of this chromosome's; they are equal if it has none."""
        index = bisect_left(self.names, chromosome)
        return int(self.bounds[index]), int(self.bounds[index + (self.names[index : index + 1] == [chromosome])])

    def count_before(self, locus: Locus) -> int:
        """Among ordered rows, how many lie before the locus."""
        start, stop = self.run(locus[0])
        return start + int(self.positions[start:stop].searchsorted(locus[1]))
