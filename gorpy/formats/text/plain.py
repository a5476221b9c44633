"""Text that can be read at any offset."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial

import numpy as np

from gorpy.formats.files import InputFile, Span
from gorpy.formats.request import ReadRequest
from gorpy.formats.scan import Scan, Stretch
from gorpy.formats.text.lines import LineRules
from gorpy.formats.text.order_index import OrderIndex, Piece
from gorpy.formats.text.runs import Run, find_runs
from gorpy.streams.arrays import Array
from gorpy.streams.batch import Batch
from gorpy.streams.ranges import FAR, Regions
from gorpy.streams.stream import BATCH_BYTES, Task


class PlainText(Scan):
    """Chromosomes are read in the order of their names, wherever they lie. Skipping needs the order index."""

    def __init__(
        self, file: InputFile, start: int, rules: LineRules, request: ReadRequest, index: Callable[[], OrderIndex]
    ) -> None:
        super().__init__(file, request.piece_bytes)
        self._start, self._rules, self._genomic = start, rules, request.genomic
        self._rename = request.renaming or bytes
        self._load_index = index
        self._index: OrderIndex | None = None

    @cached_property
    def _runs(self) -> dict[bytes, tuple[int, Stretch]] | None:
        """By new name, in reading order: each chromosome's number in the file, and its stretch. None if out of order."""
        runs = self._index.runs() if self._index and self._index.is_ordered else find_runs(self.file, self._start)
        return None if runs is None else _in_reading_order([(self._rename(name), *span) for name, *span in runs])

    def verify(self) -> bool:
        if self._index is None:
            self._index = self._load_index()
            if self._wanted is None:
                vars(self).pop("_runs", None)
            else:  # reading has begun, by runs that may start a comment line earlier or later than the index says
                self._index = self._index._replace(is_ordered=False)
        return self._index.is_ordered and self._runs is not None

    def chromosomes(self) -> set[bytes] | None:
        return None if self._runs is None else set(self._runs)

    def has(self, chromosome: bytes) -> bool:
        return chromosome in (self._runs or ())

    def advance(self, regions: Regions) -> None:
        if self._index and self.verify() and self.file.size > self.piece_bytes:
            super().advance(regions)

    def stretches(self, regions: Regions | None) -> Iterable[Stretch]:
        if not self._genomic or self._runs is None:
            return [(0, self._start, self.file.size)]
        if regions is None:
            return (stretch for _, stretch in self._runs.values())
        return self._stretches_of(regions, self._runs)

    def _stretches_of(self, regions: Regions, runs: dict[bytes, tuple[int, Stretch]]) -> Iterator[Stretch]:
        assert self._index
        last = regions.chromosomes[-1][0]
        for name, starts, stops in regions.chromosomes:
            if name in runs:
                number, (rank, _, _) = runs[name]
                stops = np.append(stops[:-1], FAR) if regions.onward and name == last else stops
                yield from ((rank, *span) for span in self._index.spans(number, starts, stops, regions.ends))
        if regions.onward:
            yield from (stretch for name, (_, stretch) in runs.items() if name > last)

    def first_piece_bytes(self) -> int:
        """An input of a merge has small pieces anyway, and more of them would cost more than they save."""
        return super().first_piece_bytes() if self.piece_bytes == BATCH_BYTES else self.piece_bytes

    def tasks_for(self, spans: list[Span]) -> Iterable[Task]:
        return [lambda: _read(self.file, self._rules, spans)[0]]


def stored_pieces(file: InputFile, start: int, rules: LineRules) -> Iterator[Piece]:
    def piece(start: int, stop: int) -> tuple[Batch, Array, int]:
        batch, offsets = _read(file, rules, [(start, stop)])
        return batch, offsets.astype(np.int64) + start, stop

    while start < file.size:
        stop = file.line_start(start + BATCH_BYTES)
        yield partial(piece, start, stop)
        start = stop


def _read(file: InputFile, rules: LineRules, spans: list[Span]) -> tuple[Batch, Array]:
    def where(offset: int) -> str:
        for start, stop in spans:
            if offset < stop - start:
                break
            offset -= stop - start + (stop == file.size and file.read(stop - 1, 1) != b"\n")
        return f"{file.name}, line {file.line_number(start + offset)}"

    return rules.split(*file.read_spans(spans), where)


def _in_reading_order(runs: list[Run]) -> dict[bytes, tuple[int, Stretch]] | None:
    ordered: dict[bytes, tuple[int, Stretch]] = {}
    rank = end = 0
    for number, (name, start, stop) in sorted(enumerate(runs), key=lambda run: run[1]):
        rank += start < end
        ordered[name] = (number, (rank, start, stop))
        end = stop
    return ordered if len(ordered) == len(runs) else None
