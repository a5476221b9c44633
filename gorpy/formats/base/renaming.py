"""Give a batch's chromosomes new names."""

from __future__ import annotations

from gorpy.data.arrays import stretch_numbers
from gorpy.data.batch import Batch
from gorpy.genome.names import Renaming
from gorpy.kernels.text.cells import Text


def renamed(batch: Batch, renaming: Renaming) -> Batch:
    """Return a batch with its chromosomes renamed, or the same batch if no name changes."""
    loci = batch.loci
    names = [renaming(name) for name in loci.names]
    if names == loci.names:
        return batch
    return batch.replaced({0: Text.of(names).take(stretch_numbers(loci.bounds))})
