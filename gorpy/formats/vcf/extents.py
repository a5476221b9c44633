"""Work out how far a VCF's records reach, from their REF, END and SVLEN."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gorpy.data.arrays import Ints
from gorpy.data.batch import Batch
from gorpy.data.lists import Lists
from gorpy.data.numbers import as_doubles
from gorpy.data.schema import Schema
from gorpy.kernels.genomics.alleles import ref_lengths
from gorpy.kernels.text.attributes import attribute
from gorpy.kernels.text.cells import Text
from gorpy.kernels.text.strings import find


class Extents(NamedTuple):
    """The reach of a batch's variants, with an item for each row."""

    ends: Ints  # the last reference base of each
    inserted: Ints  # the length of a symbolic insertion; 0 if that is not known


def extents_of(batch: Batch, schema: Schema, ref: int, alt: int) -> Extents | None:
    """Read END and SVLEN from INFO, or else from columns of those names. Gives None if the rows have neither."""
    info = schema.find("INFO")
    if info is None and schema.find("END") is None and schema.find("SVLEN") is None:
        return None

    def values_of(key: str) -> Ints:
        """Return a key's absolute values, with 0 where it is absent. Of a list, the first item counts."""
        if info is not None:
            cells = attribute(batch.text(info), Text.of([key.encode()]), ord(";"), False, Text.of([b""]))
        elif (column := schema.find(key)) is not None:
            cells = batch.text(column)
        else:
            return np.zeros(batch.size, np.int64)
        numbers = as_doubles(Lists.split(cells).at(0)).values
        return np.where(np.isfinite(numbers), np.abs(numbers), 0).astype(np.int64)

    positions, ends, lengths = batch.loci.positions, values_of("END"), values_of("SVLEN")
    is_insertion = find(batch.text(alt), Text.constant(b"<INS", batch.size)) >= 0
    by_length = np.where((lengths > 0) & ~is_insertion, lengths, ref_lengths(batch.text(ref)) - 1)
    return Extents(np.where(ends > 0, ends, positions + by_length), np.where(is_insertion, lengths, 0))
