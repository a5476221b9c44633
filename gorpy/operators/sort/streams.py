"""Sort a stream: all of it, or as far as its rows are known to be out of place."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from gorpy.data.batch import Batch, first_of
from gorpy.data.loci import Locus, format_locus
from gorpy.execution.seeker import SortedSeeker
from gorpy.execution.stream import BATCH_ROWS, Stream
from gorpy.genome.ranges import FAR
from gorpy.operators.sort.external import ExternalSort
from gorpy.operators.sort.keys import Keyed, RowOrder, SortKey

# A sort within a window holds at least this much, which also forgives many rows that are further out of place.
MIN_HELD_BYTES = 16 << 20


def sorted_all(stream: Stream, keys: Sequence[SortKey] | None = None) -> Stream:
    """If only its first rows will be read, only such are held."""
    order = RowOrder(stream.schema, keys)

    def batches() -> Iterator[Batch]:
        most, held = result.most_read, 0
        sort = ExternalSort(stream.context, order, MIN_HELD_BYTES if most < BATCH_ROWS else None)
        for rows in stream.each(lambda batch: order.first(order.keyed(batch), most)):
            sort.add(rows)
            held += rows.lines.size
            if held > 4 * (most + BATCH_ROWS):
                for batch in first_of(sort.drain(), most):
                    sort.add(order.keyed(batch))
                held = most
        yield from sort.drain()

    result = stream.derive(stream.schema, batches(), SortedSeeker())
    return result


class WindowedSort:
    """Now and then all that is held is sorted, and the rows are given that no later one can come before."""

    def __init__(self, stream: Stream, keys: Sequence[SortKey] | None = None) -> None:
        self.order = RowOrder(stream.schema, keys)
        self.given: Locus = (b"", -FAR)
        self._sort = ExternalSort(stream.context, self.order, MIN_HELD_BYTES)
        self._most = MIN_HELD_BYTES

    def add(self, rows: Keyed) -> None:
        self._sort.add(rows)

    def before(self, settled: Locus) -> Iterator[Batch]:
        if self._sort.memory > self._most and settled > self.given:
            self.given = settled
            for held in self._sort.drain():
                count = held.loci.count_before(settled)
                yield held.slice(0, count)
                if count < held.size:
                    self.add(self.order.keyed(held.slice(count, held.size)))
            self._most = MIN_HELD_BYTES + 2 * self._sort.memory

    def rest(self) -> Iterator[Batch]:
        return self._sort.drain()


def sorted_as_settled(stream: Stream, rounds: Iterable[tuple[Iterable[Batch], Locus]]) -> Iterator[Batch]:
    """Rows with the stream's header. Each round names a locus that no row of a later round lies before."""
    settling = WindowedSort(stream)
    for batches, settled in rounds:
        for batch in batches:
            if batch.size:
                settling.add(settling.order.keyed(batch))
        yield from settling.before(settled)
    yield from settling.rest()


def sorted_within(stream: Stream, window: int, keys: Sequence[SortKey] | None = None, cure: str = "") -> Stream:
    """For rows that lie at most `window` positions behind any before them."""

    def too_far(batch: Batch, row: int, furthest: Locus) -> Exception:
        problem = f"{format_locus(batch.loci.at(row))} comes after {format_locus(furthest)}: too far out of order for this size."
        return batch.error(row, problem, cure)

    def batches() -> Iterator[Batch]:
        settling = WindowedSort(stream, keys)
        furthest = settling.given
        for batch, rows in stream.each(lambda batch: (located := batch.located(), settling.order.keyed(located))):
            for name, start, stop in batch.loci.runs():
                positions = batch.loci.positions[start:stop]
                if name < furthest[0]:
                    raise too_far(batch, start, furthest)
                if (name, int(positions.min())) < settling.given:
                    raise too_far(batch, start + int((positions < settling.given[1]).argmax()), furthest)
                furthest = max(furthest, (name, int(positions.max())))
            settling.add(rows)
            yield from settling.before((furthest[0], max(furthest[1] - window, -FAR)))
        yield from settling.rest()

    return stream.derive(stream.schema, batches())
