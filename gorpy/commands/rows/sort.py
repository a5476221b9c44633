from __future__ import annotations

from collections.abc import Iterator

from gorpy.commands.call import Call, integer_of
from gorpy.commands.declaration import Command, Option
from gorpy.language.columns import sort_keys
from gorpy.streams.batch import Batch
from gorpy.streams.loci import Locus, spelt
from gorpy.streams.ordering import RowOrder
from gorpy.streams.ranges import FAR
from gorpy.streams.seeker import Sorted
from gorpy.streams.sorting import Sort
from gorpy.streams.stream import Stream

# A sort within a window holds at least this much, which also forgives many rows that are further out of place.
LEAST_HELD_BYTES = 16 << 20


def sort(call: Call) -> Stream:
    header, keys = call.header, call.word("-c")
    if header.genomic and not call.arguments:
        raise call.misuse("In GOR context, SORT needs a size: genome, chrom or a number of positions.")
    if call.arguments and not header.genomic:
        raise call.misuse("In NOR context, SORT takes no size.", call.arguments[0])
    sorter = Sort(call.context, RowOrder(header, sort_keys(keys, header) if keys else None))
    size = call.arguments[0].text.lower() if call.arguments else "genome"
    if size.startswith("gen"):
        return call.stream.derive(header, _sort_all(call.stream, sorter), Sorted())
    window = 2 * FAR if size.startswith("chr") else integer_of(call.arguments[0], least=1)
    return call.stream.derive(header, _sort_within(call.stream, sorter, window))


def _sort_all(stream: Stream, sorter: Sort) -> Iterator[Batch]:
    for rows in stream.each(sorter.order.keyed):
        sorter.add(rows)
    yield from sorter.drain()


def _sort_within(stream: Stream, sorter: Sort, window: int) -> Iterator[Batch]:
    """Now and then all that is held is sorted, and the rows are given that lie more than the window behind."""
    furthest = given = (b"", -FAR)
    most = LEAST_HELD_BYTES
    for batch, rows in stream.each(lambda batch: (batch.located(), sorter.order.keyed(batch.located()))):
        loci = batch.loci
        for name, start, stop in loci.runs():
            positions = loci.positions[start:stop]
            if name < furthest[0]:
                raise _too_far(batch, start, furthest)
            if (name, int(positions.min())) < given:
                raise _too_far(batch, start + int((positions < given[1]).argmax()), furthest)
            furthest = max(furthest, (name, int(positions.max())))
        sorter.add(rows)
        settled = (furthest[0], max(furthest[1] - window, -FAR))
        if sorter.memory > most and settled > given:
            given = settled
            for held in sorter.drain():
                count = held.loci.count_before(given)
                yield held.slice(0, count)
                if count < held.size:
                    sorter.add(sorter.order.keyed(held.slice(count, held.size)))
            most = LEAST_HELD_BYTES + 2 * sorter.memory
    yield from sorter.drain()


def _too_far(batch: Batch, row: int, furthest: Locus) -> Exception:
    problem = f"{spelt(batch.loci.at(row))} comes after {spelt(furthest)}: too far out of order for this size."
    return batch.error(row, problem, "Give a larger size, or use SORT genome.")


COMMAND = Command(
    "SORT [genome|chrom|n] [-c keys]",
    """Put rows in order. What does not fit in memory waits in the temporary folder.

    In GOR, the size says how far out of place rows may be: anywhere, within their chromosome, or by n positions. NOR
    takes no size. Rows are ordered by chromosome and position (in GOR), and then by the keys; rows with equal keys keep
    their order. Without keys they are ordered by their whole text.""",
    sort,
    arguments=(0, 1),
    options=[Option("-c keys", "Columns, each perhaps with :n (as numbers), :r (reversed) or :nr.")],
    examples=["nor #dbsnp# | sort -c AF:nr,rsID | top 3", "gor #genes# | select 1,3,4 | sort chrom | top 3"],
)
