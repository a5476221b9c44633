"""Give the chromosomes of rows, and of a header, new names."""

from __future__ import annotations

from collections.abc import Iterable

from gorpy.data.arrays import stretch_numbers
from gorpy.data.batch import Batch
from gorpy.data.schema import Contig
from gorpy.genome.names import Renaming
from gorpy.kernels.text.cells import Text


def declared_contigs(lengths: Iterable[tuple[bytes, int]], renaming: Renaming | None) -> list[Contig]:
    """Make the contigs of a header that has these stored names and lengths."""
    return [Contig(renaming(name) if renaming else name, name, length) for name, length in lengths]


def renamed(batch: Batch, renaming: Renaming) -> Batch:
    """Return a batch with its chromosomes renamed, or the same batch if no name changes."""
    loci = batch.loci
    names = [renaming(name) for name in loci.names]
    if names == loci.names:
        return batch
    return batch.replaced({0: Text.of(names).take(stretch_numbers(loci.bounds))})
