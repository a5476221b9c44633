"""The reference build: the chromosomes' lengths, and their bases."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

import numpy as np

from gorpy.data.arrays import Ints, spread
from gorpy.data.cells import by_distinct, scatter
from gorpy.data.loci import Loci
from gorpy.errors import ResourceError
from gorpy.genome.names import ByChromosome
from gorpy.kernels.text.cells import Text

if TYPE_CHECKING:
    from gorpy.kernels.genomics.bases import Bases

DEFAULT_SIZES = {
    f"chr{name}".encode(): size
    for size, names in {
        250_000_000: [1, 2],
        200_000_000: [*range(3, 8), "X"],
        150_000_000: [*range(8, 16)],
        100_000_000: [*range(16, 23), "Y"],
        20_000: ["M"],
        1: ["XY"],
    }.items()
    for name in names
}
DEFAULT_SPLITS = {
    f"chr{name}".encode(): 1000 * kilobases
    for name, kilobases in zip(
        [*range(1, 13), "X"],
        [124000, 93100, 91350, 50750, 47650, 60125, 59330, 45500, 53700, 40350, 52750, 35000, 60000],
        strict=True,
    )
}
HOW_TO_GIVE = "Give -reference FILE with a FASTA file, or -config FILE whose buildPath names the reference."


class Reference(Protocol):
    """A source of reference bases, such as a FASTA file."""

    @property
    def sizes(self) -> Mapping[bytes, int] | None:
        """The chromosomes' lengths, found under any spelling; or None if the reference does not give them."""

    def bases(self, chromosome: bytes) -> Bases:
        """Return a chromosome's bases; there are none for a chromosome that the reference lacks.

        What is mapped into memory stays mapped for as long as the result is held.
        """


class Genome:
    """The genome build of a query: its chromosomes' lengths, and a reference that is opened only when needed."""

    def __init__(
        self,
        sizes: Mapping[bytes, int] | None,
        splits: Mapping[bytes, int] | None,
        opener: Callable[[], Reference] | None,
    ) -> None:
        self._sizes, self._opener = None if sizes is None else ByChromosome(sizes), opener
        self.splits = ByChromosome(DEFAULT_SPLITS if splits is None else splits)  # where PGOR halves a chromosome
        self.has_reference = opener is not None

    @cached_property
    def reference(self) -> Reference:
        """The reference, opened on first use. It is an error to ask for it if there is none."""
        if self._opener is None:
            raise ResourceError("This needs a reference genome, and there is none.", HOW_TO_GIVE)
        return self._opener()

    @cached_property
    def listed(self) -> Mapping[bytes, int] | None:
        """The lengths that a file of sizes, or else the reference, gives; or None. Any spelling finds a chromosome."""
        return self.reference.sizes if self._sizes is None and self.has_reference else self._sizes

    @cached_property
    def sizes(self) -> Mapping[bytes, int]:
        """The chromosomes' lengths: those that are listed, or else rounded-up human defaults."""
        return self._sizes if self._sizes is not None else self.listed or ByChromosome(DEFAULT_SIZES)

    def sizes_at(self, loci: Loci, unknown: int = 0) -> Ints:
        """Return the length of each row's chromosome, or `unknown` where that is not known."""
        return spread(np.array([(self.listed or {}).get(name, unknown) for name in loci.names], np.int64), loci.bounds)


def read_bases(reference: Reference | None, chromosomes: Text, firsts: Ints, lasts: Ints) -> Text:
    """Read each row's bases from its first position to its last, counted from 1. Without a reference they are N."""
    from gorpy.kernels.genomics.bases import UNKNOWN_BASES

    if reference is None or not chromosomes.size:
        return UNKNOWN_BASES.between(firsts, lasts)
    pieces = [
        (rows, reference.bases(name).between(firsts[rows], lasts[rows])) for name, rows in by_distinct(chromosomes)
    ]
    return pieces[0][1] if len(pieces) == 1 else scatter(chromosomes.size, pieces)
