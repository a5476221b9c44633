"""Variants with their genotypes, as the binary writers take them."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import IO, NamedTuple

import numpy as np

from gorpy.storage.output import new_file
from gorpy.storage.paths import is_url
from gorpy.streams.arrays import Array, Buffer

MISSING = -1


class Site(NamedTuple):
    """A row. `values` has a character for each sample, or two if they are probabilities."""

    chromosome: bytes
    position: int
    ref: bytes
    alts: list[bytes]
    rsid: bytes | None
    identifier: bytes | None
    values: list[Buffer]  # for each alt

    def alleles(self) -> Array:
        """Of hard calls: for each sample the numbers of its two alleles, the lower first; or MISSING twice."""
        copies = np.array(self.values) - ord("0")
        total = copies.sum(axis=0)
        higher = len(copies) - (copies[::-1] > 0).argmax(axis=0)
        pairs = np.array([((copies > 0).argmax(axis=0) + 1) * (total == 2), higher * (total > 0)])
        return np.where(total > 2, MISSING, pairs)

    def probabilities(self) -> tuple[Array, Array]:
        """Of no, one and two alternative alleles, a row for each; and which samples are missing."""
        codes = self.values[0].reshape(-1, 2).T
        one, two = (np.float32(126) - codes) / np.float32(93)
        return np.array([np.maximum(np.float32(1) - one - two, 0), one, two]), codes[0] == ord(" ")


def with_alleles_gathered(sites: Iterator[Site]) -> Iterator[Site]:
    """Neighbours with the same position and ref become one."""
    for _, group in groupby(sites, lambda site: site[:3]):
        rows = list(group)
        yield rows[0]._replace(alts=[row.alts[0] for row in rows], values=[row.values[0] for row in rows])


@contextmanager
def new_file_pair(main: tuple[str, str], side: tuple[str, str]) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """Write a file and the one that describes it, each given by its name and path.

    Both are written in full before either is replaced, and the old side file goes first. So a failure leaves the old
    pair, or at worst a main file alone, and never two that disagree.
    """
    old_side = side[1] if is_url(side[1]) else os.path.realpath(side[1])
    with new_file(*side) as side_file, new_file(*main, [old_side]) as main_file:
        yield main_file, side_file
        side_file.flush()
