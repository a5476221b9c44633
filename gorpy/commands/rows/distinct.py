from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command
from gorpy.kernels.cells import Text
from gorpy.kernels.keys import KeyTable
from gorpy.streams.arrays import Bools, first_rows
from gorpy.streams.batch import Batch
from gorpy.streams.stream import Stream


def distinct(call: Call) -> Stream:
    batches = _in_gor(call.stream) if call.header.genomic else _in_nor(call.stream)
    return call.stream.derive(call.header, batches, call.stream.seeker)


def _in_nor(stream: Stream) -> Iterator[Batch]:
    seen = KeyTable()
    for batch, lines in stream.each(lambda batch: (batch, batch.spanning())):
        yield batch.filter(_is_new(seen, lines))


def _in_gor(stream: Stream) -> Iterator[Batch]:
    """Only the rows of a batch's first position can repeat those of an earlier batch."""
    seen = KeyTable()
    last = None
    for batch in stream.each(lambda batch: batch.filter(_is_new(KeyTable(), batch.spanning())).located()):
        loci = batch.loci
        chromosome, position = loci.at(0)
        continuing = loci.count_before((chromosome, position + 1)) if loci.at(0) == last else 0
        keep = np.ones(batch.size, np.bool_)
        keep[:continuing] = _is_new(seen, batch.slice(0, continuing).spanning())
        if continuing < batch.size:
            seen, last = KeyTable(), loci.last
            seen.add(batch.slice(loci.count_before(last), batch.size).spanning())
        yield batch.filter(keep)


def _is_new(seen: KeyTable, lines: Text) -> Bools:
    known = seen.size
    return first_rows(seen.add(lines), known)


COMMAND = Command(
    "DISTINCT",
    """The first of all rows that are equal, in input order. In GOR it remembers one position at a time; in NOR, every
    distinct row.""",
    distinct,
    needs_order=True,
    examples=["nor #dbsnp# | select Chrom | distinct"],
)
