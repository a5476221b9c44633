"""Drop the rows that repeat an earlier one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from gorpy.data.arrays import Bools, first_rows
from gorpy.data.batch import Batch, Selection
from gorpy.data.parts import Numbers
from gorpy.execution.stream import Stream
from gorpy.kernels.relational.keys import KeyTable
from gorpy.kernels.text.cells import Text
from gorpy.kernels.text.strings import equal
from gorpy.operators.sort.keys import SortKey
from gorpy.operators.sort.streams import sorted_all

FIRST_NUMBER = 10**13  # so that all have one length, and are in order as text


def distinct_rows(stream: Stream) -> Iterator[Batch]:
    """Yield the first occurrence of each row, for a stream in any order.

    Rows are remembered in a hash table. Once that has its share of the memory, the rows that it lacks are sorted.
    """
    seen, max_bytes = KeyTable(), stream.context.settings.sort_bytes // 3
    pairs = stream.each(lambda batch: (batch, batch.printed_rows()))
    for batch, lines in pairs:
        yield batch.filter(_is_new(seen, lines))
        if seen.memory > max_bytes:
            yield from _by_sorting(stream, (batch.filter(seen.find(lines) < 0) for batch, lines in pairs))


def _by_sorting(stream: Stream, batches: Iterable[Batch]) -> Iterator[Batch]:
    """Drop repeats by sorting: number the rows, sort them by text, keep the first of each run, and sort by number."""
    width = len(stream.schema)
    schema, own = stream.schema.appended(["number"]), Selection(range(width))

    def numbered() -> Iterator[Batch]:
        count = FIRST_NUMBER
        for batch in batches:
            yield batch.append(Numbers(np.arange(count, count + batch.size)))
            count += batch.size

    def firsts() -> Iterator[Batch]:
        last = None
        for batch, lines in sorted_all(stream.derive(schema, numbered())).each(lambda batch: (batch, own.key(batch))):
            repeats = equal(lines.slice(1, batch.size), lines.slice(0, batch.size - 1))
            yield batch.filter(~np.append(lines[0] == last, repeats))
            last = lines[batch.size - 1]

    return sorted_all(stream.derive(schema, firsts()), [SortKey(width)]).each(lambda batch: batch.select(own))


def distinct_by_position(stream: Stream) -> Iterator[Batch]:
    """Drop repeats from ordered rows. Only those at a batch's first position can repeat an earlier batch's."""
    seen = KeyTable()
    last = None
    for batch in stream.each(lambda batch: batch.filter(_is_new(KeyTable(), batch.printed_rows())).located()):
        loci = batch.loci
        chromosome, position = loci.at(0)
        continuing = loci.count_before((chromosome, position + 1)) if loci.at(0) == last else 0
        keep = np.ones(batch.size, np.bool_)
        keep[:continuing] = _is_new(seen, batch.slice(0, continuing).printed_rows())
        if continuing < batch.size:
            seen, last = KeyTable(), loci.last
            seen.add(batch.slice(loci.count_before(last), batch.size).printed_rows())
        yield batch.filter(keep)


def _is_new(seen: KeyTable, lines: Text) -> Bools:
    known = seen.size
    return first_rows(seen.add(lines), known)
