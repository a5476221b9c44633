"""Give a batch's chromosomes new names."""

from __future__ import annotations

from gorpy.formats.request import Renaming
from gorpy.kernels.cells import Text
from gorpy.streams.arrays import stretch_numbers
from gorpy.streams.batch import Batch


def renamed(batch: Batch, renaming: Renaming) -> Batch:
    loci = batch.loci
    names = [renaming(name) for name in loci.names]
    if names == loci.names:
        return batch
    return batch.replaced({0: Text.of(names).take(stretch_numbers(loci.bounds))})
