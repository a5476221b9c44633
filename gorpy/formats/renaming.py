"""Give a batch's chromosomes new names."""

from __future__ import annotations

from gorpy.formats.request import Renaming
from gorpy.kernels.cells import Text
from gorpy.streams.arrays import stretch_numbers
from gorpy.streams.batch import Batch
from gorpy.streams.seeker import Seeker, Through
from gorpy.streams.stream import ALL_COLUMNS


class Answering(Through):
    """For a file whose chromosomes are always renamed: a range may name them as they are stored."""

    def __init__(self, seeker: Seeker, renaming: Renaming) -> None:
        super().__init__([seeker], ALL_COLUMNS)
        self._renaming = renaming

    def has(self, chromosome: bytes) -> bool:
        return super().has(self._renaming(chromosome))


def renamed(batch: Batch, renaming: Renaming) -> Batch:
    loci = batch.loci
    names = [renaming(name) for name in loci.names]
    if names == loci.names:
        return batch
    return batch.replaced({0: Text.of(names).take(stretch_numbers(loci.bounds))})
