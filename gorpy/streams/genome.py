"""The reference build: the chromosomes' lengths, and where their bases are."""

from __future__ import annotations

import os
from typing import NamedTuple

import numpy as np

from gorpy.errors import ResourceError
from gorpy.streams.arrays import Buffer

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


class Genome(NamedTuple):
    sizes: dict[bytes, int] = DEFAULT_SIZES
    folder: str | None = None  # of <chrom>.txt files, one byte a base

    def bases(self, chromosome: bytes) -> Buffer:
        """A chromosome's sequence, mapped into memory; empty if the reference lacks it."""
        if self.folder is None:
            raise ResourceError(
                "This needs a reference genome, and there is none.",
                "Give -config FILE, whose buildPath names a folder of <chrom>.txt files.",
            )
        if not os.path.isdir(self.folder):
            raise ResourceError(f"The reference {self.folder} is not a folder.", "Check buildPath in the -config file.")
        path = os.path.join(self.folder, os.fsdecode(chromosome) + ".txt")
        if b"/" in chromosome or not os.path.isfile(path) or not os.path.getsize(path):
            return np.empty(0, np.uint8)
        return np.memmap(path, np.uint8, "r")
