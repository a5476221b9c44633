"""Read a file of lines piece by piece in genomic order, skipping what a range or a join does not need."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import partial

from gorpy.formats.files import InputFile, Span
from gorpy.streams.batch import Batch
from gorpy.streams.lines import LineRules, RawTask
from gorpy.streams.ranges import Range, Regions
from gorpy.streams.seeker import Seeker
from gorpy.streams.stream import BATCH_BYTES, Stream, Task

# Whole lines from a start up to a stop. Stretches are read by rank, and within a rank by offset.
Stretch = tuple[int, int, int]

# Pieces start small and double, so that a query that wants few rows reads little.
FIRST_PIECE_BYTES = 1 << 15


class Scan(Seeker, ABC):
    def __init__(self, file: InputFile, rules: LineRules, piece_bytes: int, ratio: int = 1) -> None:
        """A piece should give about `piece_bytes` of text, which is `ratio` times what is stored."""
        self.file, self.rules = file, rules
        self.piece_bytes = piece_bytes // ratio
        # An input of a large merge has small pieces anyway, and more of them would cost more than they save.
        self._first_piece_bytes = FIRST_PIECE_BYTES if piece_bytes == BATCH_BYTES else self.piece_bytes
        self._wanted: Iterator[Stretch] | None = None
        self._stretch: Stretch | None = None
        self._cursor = (0, 0)  # the rank and offset of what is to be read next
        self._limit = (1 << 62, 0)

    @abstractmethod
    def stretches(self, regions: Regions | None) -> Iterable[Stretch]:
        """Where the rows of these regions lie, or else all rows, in reading order. They may overlap."""

    @abstractmethod
    def tasks_for(self, spans: list[Span]) -> Iterable[RawTask]: ...

    def restrict(self, within: Range) -> None:
        stretches = list(self.stretches(within.regions()))
        self._wanted = iter(stretches)
        self._cursor = stretches[0][:2] if stretches else (0, 0)
        self._limit = stretches[-1][::2] if stretches else (0, 0)

    def advance(self, regions: Regions) -> None:
        self._wanted, self._stretch = iter(self.stretches(regions)), None

    def tasks(self) -> Iterator[Task]:
        return (partial(self._batch, task) for task in self.raw_tasks())

    def _batch(self, task: RawTask) -> Batch:
        return self.rules.batch(task())

    def raw_tasks(self) -> Iterator[RawTask]:
        self._wanted = self._wanted or iter(self.stretches(None))
        size = self._first_piece_bytes
        while spans := self._next_piece(size):
            yield from self.tasks_for(spans)
            size = min(2 * size, self.piece_bytes)

    def _next_piece(self, room: int) -> list[Span]:
        assert self._wanted
        spans: list[Span] = []
        while room > 0 and (stretch := self._stretch or next(self._wanted, None)):
            rank, start, stop = stretch
            self._stretch = None
            (first_rank, start), (last_rank, stop) = max((rank, start), self._cursor), min((rank, stop), self._limit)
            if first_rank != rank or last_rank != rank or start >= stop:
                continue
            if stop - start > room + room // 4:
                self._stretch = stretch
                stop = min(stop, self.file.line_start(start + room))
            if spans and spans[-1][1] == start:
                spans[-1] = (spans[-1][0], stop)
            else:
                spans.append((start, stop))
            room -= stop - start
            self._cursor = (rank, stop)
        return spans


def only_within(stream: Stream, within: Range) -> Stream:
    """The rows in the range, of a stream that has been restricted to about those."""

    def trim(batch: Batch) -> Batch:
        return batch.filter(within.holds(batch.loci))

    return stream.transform(stream.header, trim)
