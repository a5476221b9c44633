"""Merge any number of ordered inputs.

It works in rounds: every input is topped up, the rows that no unread row can precede are copied together, and a stable
sort interleaves them. So the cost in Python is for each piece read, not for each row, and ties go to the first input.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from gorpy.errors import GorError
from gorpy.kernels.ordering import Keys
from gorpy.streams.batch import Batch
from gorpy.streams.ordering import Heap, Keyed, RowOrder
from gorpy.streams.seeker import Through
from gorpy.streams.stream import ALL_COLUMNS, BATCH_BYTES, OrderCheck, Outcome, Stream, Task
from gorpy.streams.workers import Workers

# What all the inputs of a merge read at a time, together; and the least that is worth a read.
SHARED_BYTES = 24 << 20
LEAST_BYTES = 8 << 10


def piece_bytes(inputs: int) -> int:
    """How much each of so many inputs should read at a time."""
    return min(BATCH_BYTES, max(LEAST_BYTES, SHARED_BYTES // max(inputs, 1)))


def by_position(streams: Sequence[Stream]) -> Stream:
    """GOR streams with the same columns, as one. Their order is checked."""
    first = streams[0]
    if len(streams) == 1:
        return first
    rows = merge([stream.tasks() for stream in streams], RowOrder(first.header, ()), first.context.workers, True)
    return first.derive(first.header, rows, Through([stream.seeker for stream in streams], ALL_COLUMNS))


def merge(inputs: Sequence[Iterator[Task]], order: RowOrder, workers: Workers, check: bool = False) -> Iterator[Batch]:
    cursors = [Cursor(tasks, order, check) for tasks in inputs]
    while cursors:
        while reads := [(cursor, read) for cursor in cursors if (read := cursor.next_read())]:
            for (cursor, _), outcome in zip(reads, workers.run(read for _, read in reads), strict=True):
                cursor.accept(outcome)
        heap = Heap(order, 3 * SHARED_BYTES)
        limiting = _first_to_run_out(cursors)
        limit = limiting.last_keys if limiting else None
        with_ties = True  # inputs after the limiting one must wait with rows that tie with its last
        for cursor in cursors:
            cursor.give(heap, limit, with_ties)
            with_ties &= cursor is not limiting
        yield from map(order.batch, heap.sorted())
        if limiting and limiting.failure:
            raise limiting.failure
        cursors = [cursor for cursor in cursors if cursor.pieces or not cursor.ended]


class Cursor:
    """One input, and the rows that have been read from it and not yet given."""

    def __init__(self, tasks: Iterator[Task], order: RowOrder, check: bool) -> None:
        self.tasks, self.order = tasks, order
        self.check = OrderCheck() if check else None
        self.pieces: deque[tuple[Keyed, Keys]] = deque()
        self.given = 0  # rows of the first piece
        self.ended = False
        self.failure: GorError | None = None

    @property
    def last_keys(self) -> Keys:
        return self.pieces[-1][1]

    def next_read(self) -> Callable[[], Outcome[tuple[Keyed, Keys]]] | None:
        """Two pieces are held, so that each round gets through at least one whole piece."""
        if len(self.pieces) >= 2 or self.ended or self.failure:
            return None
        task = next(self.tasks, None)
        self.ended = task is None
        return task and partial(Outcome, self._keyed, task, self.check)

    def accept(self, outcome: Outcome[tuple[Keyed, Keys]]) -> None:
        try:
            self.pieces.extend(outcome.results())
        except GorError as error:
            if not self.pieces:
                raise
            self.failure = error

    def give(self, heap: Heap, limit: Keys | None, with_ties: bool) -> None:
        """Move the rows up to the last of `limit`."""
        while self.pieces:
            rows, keys = self.pieces[0]
            stop = keys.search(self.given, limit, limit.size - 1, with_ties) if limit else keys.size
            if stop > self.given:
                heap.add(rows.slice(self.given, stop))
            self.given = stop % keys.size
            if stop < keys.size:
                break
            self.pieces.popleft()

    def _keyed(self, batch: Batch) -> tuple[Keyed, Keys]:
        rows = self.order.keyed(batch)
        return rows, self.order.keys(rows)


def _first_to_run_out(cursors: Sequence[Cursor]) -> Cursor | None:
    """Of the inputs that have more to read, the one whose last row so far comes first."""
    first = None
    for cursor in cursors:
        if not cursor.ended:
            keys = cursor.last_keys
            if first is None or keys.compare(keys.size - 1, first.last_keys, first.last_keys.size - 1) < 0:
                first = cursor
    return first
