"""Variants with their genotypes, as the binary writers take them."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from gorpy.data.arrays import Array, Buffer
from gorpy.data.loci import format_locus
from gorpy.errors import DataError

MISSING = -1


class GenotypedVariant(NamedTuple):
    """A variant with the genotypes of all samples.

    For each alt, `values` has a character for each sample, or two if they are probabilities.
    """

    chromosome: bytes
    position: int
    ref: bytes
    alts: list[bytes]
    rsid: bytes | None
    identifier: bytes | None
    values: list[Buffer]  # for each alt

    def alleles(self) -> Array:
        """Decode hard calls into two rows: each sample's lower and higher allele number, or MISSING in both."""
        copies = np.array(self.values) - ord("0")
        total = copies.sum(axis=0)
        higher = len(copies) - (copies[::-1] > 0).argmax(axis=0)
        pairs = np.array([((copies > 0).argmax(axis=0) + 1) * (total == 2), higher * (total > 0)])
        return np.where(total > 2, MISSING, pairs)

    def probabilities(self) -> tuple[Array, Array]:
        """Return the probabilities of no, one and two alternative alleles, a row for each, and the missing samples.

        The latter is a mask, with an item for each sample.
        """
        codes = self.values[0].reshape(-1, 2).T
        one, two = (np.float32(126) - codes) / np.float32(93)
        return np.array([np.maximum(np.float32(1) - one - two, 0), one, two]), codes[0] == ord(" ")


def merge_alleles(sites: Iterator[GenotypedVariant]) -> Iterator[GenotypedVariant]:
    """Merge neighbouring variants that have the same locus and ref into one with several alts."""
    for _, group in groupby(sites, lambda site: site[:3]):
        rows = list(group)
        site = rows[0]._replace(alts=[row.alts[0] for row in rows], values=[row.values[0] for row in rows])
        if len(rows) > 1:
            _check_alleles(site)
        yield site


def _check_alleles(site: GenotypedVariant) -> None:
    where, copies = format_locus((site.chromosome, site.position)), np.array(site.values) - ord("0")
    if len(set(site.alts)) < len(site.alts):
        raise DataError(f"Two rows at {where} have the same REF and ALT.", "DISTINCT drops repeated rows.")
    if (is_bad := np.where(copies > 2, 0, copies).sum(axis=0) > 2).any():
        raise DataError(f"The rows at {where} give sample {int(is_bad.argmax()) + 1} more than two alleles.")
