"""What a VCF's header says of its keys and samples, and its INFO of where a record ends."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

import numpy as np

from gorpy.kernels.alleles import ref_lengths
from gorpy.kernels.attributes import attribute
from gorpy.kernels.cells import Text
from gorpy.kernels.strings import find
from gorpy.streams.arrays import Ints
from gorpy.streams.batch import Batch
from gorpy.streams.columns import as_doubles
from gorpy.streams.header import ColumnType, Header, clean_names
from gorpy.streams.lists import Lists


class Definition(NamedTuple):
    number: bytes
    kind: bytes

    @property
    def column_type(self) -> ColumnType | None:
        """A double, so that an absent value is NaN and not 0."""
        return ColumnType.DOUBLE if self.number == b"1" and self.kind in (b"Integer", b"Float") else None


UNDECLARED = Definition(b".", b"String")


def definitions(header: Header, section: bytes) -> dict[bytes, Definition]:
    """Of INFO or FORMAT."""
    found = {}
    for line in header.notes.vcf() if header.notes.vcf else ():
        if line.startswith(b"##%b=<" % section):
            fields = dict(re.findall(rb'[<,]\s*(\w+)=("(?:[^"\\]|\\.)*"|[^,>]*)', line))
            found[fields.get(b"ID", b"")] = Definition(fields.get(b"Number", b"."), fields.get(b"Type", b""))
    return found


def samples_of(header: Header, format_column: int) -> dict[int, bytes]:
    """Each sample's column, and its own name. Without the VCF's header, all the columns after FORMAT count."""
    columns = range(format_column + 1, len(header))
    if header.notes.vcf is None:
        return {column: os.fsencode(header.names[column]) for column in columns}
    own = header.notes.vcf()[-1].split(b"\t")
    names = dict(zip(clean_names(map(os.fsdecode, own))[9:], own[9:], strict=True))
    names |= {"VALUES": own[9]} if len(own) == 10 else {}
    return {column: names[header.names[column]] for column in columns if header.names[column] in names}


class Extents(NamedTuple):
    """Holds how far structural variants reach."""

    ends: Ints  # the last reference base of each
    inserted: Ints  # the length of a symbolic insertion; 0 if that is not known


def extents_of(batch: Batch, header: Header, ref: int, alt: int) -> Extents | None:
    """Read END and SVLEN from INFO, or else from columns of those names. Gives None if the rows have neither."""
    info = header.find("INFO")
    if info is None and header.find("END") is None and header.find("SVLEN") is None:
        return None

    def values_of(key: str) -> Ints:
        """0 where it is absent. Of a list, the first."""
        if info is not None:
            cells = attribute(batch.text(info), Text.of([key.encode()]), ord(";"), False, Text.of([b""]))
        elif (column := header.find(key)) is not None:
            cells = batch.text(column)
        else:
            return np.zeros(batch.size, np.int64)
        numbers = as_doubles(Lists.split(cells).at(0)).values
        return np.where(np.isfinite(numbers), np.abs(numbers), 0).astype(np.int64)

    positions, ends, lengths = batch.loci.positions, values_of("END"), values_of("SVLEN")
    is_insertion = find(batch.text(alt), Text.constant(b"<INS", batch.size)) >= 0
    by_length = np.where((lengths > 0) & ~is_insertion, lengths, ref_lengths(batch.text(ref)) - 1)
    return Extents(np.where(ends > 0, ends, positions + by_length), np.where(is_insertion, lengths, 0))
