"""Text that can be read at any offset."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial

import numpy as np

from gorpy.formats.files import InputFile, Span
from gorpy.formats.request import ReadRequest, Renaming
from gorpy.formats.scan import Scan, Stretch
from gorpy.formats.text.order_index import OrderIndex, Piece
from gorpy.formats.text.runs import Runs, find_runs
from gorpy.streams.arrays import Array
from gorpy.streams.batch import Batch
from gorpy.streams.lines import LineRules, RawLines, RawTask
from gorpy.streams.ranges import FAR, Regions
from gorpy.streams.stream import BATCH_BYTES


class Layout:
    """The runs under their new names. Stored in genomic order, they are one stretch; otherwise each has its rank."""

    def __init__(self, runs: Runs, renaming: Renaming | None) -> None:
        stored = [*map(renaming, runs.names)] if renaming else runs.names
        self.names = sorted(stored)
        self.numbers = dict(zip(stored, range(len(stored)), strict=True))
        self._offsets = runs.offsets
        self._is_in_order = stored == self.names

    def rank(self, name: bytes) -> int:
        return 0 if self._is_in_order else bisect_left(self.names, name)

    def stretches_after(self, name: bytes) -> Iterable[Stretch]:
        """Of the chromosomes from this name on."""
        first, offsets = bisect_left(self.names, name), self._offsets
        if self._is_in_order:
            return [(0, offsets[first], offsets[-1])]
        runs = ((rank, self.numbers[self.names[rank]]) for rank in range(first, len(self.names)))
        return ((rank, offsets[run], offsets[run + 1]) for rank, run in runs)


class PlainText(Scan):
    """Chromosomes are read in the order of their names, wherever they lie. Skipping needs the order index."""

    def __init__(
        self, file: InputFile, start: int, rules: LineRules, request: ReadRequest, index: Callable[[], OrderIndex]
    ) -> None:
        super().__init__(file, rules, request.piece_bytes)
        self._start, self._genomic = start, request.genomic
        self._renaming = request.renaming
        self._load_index = index
        self._index: OrderIndex | None = None

    @cached_property
    def _layout(self) -> Layout | None:
        """None if the file is seen to be out of order."""
        runs = self._index.runs() if self._index and self._index.is_ordered else find_runs(self.file, self._start)
        layout = runs and Layout(runs, self._renaming)
        return layout if layout and len(layout.numbers) == len(layout.names) else None

    def verify(self) -> bool:
        if self._index is None:
            self._index = self._load_index()
            if self._wanted is None:
                vars(self).pop("_layout", None)
            else:  # reading has begun, by runs that may start a comment line earlier or later than the index says
                self._index = self._index._replace(is_ordered=False)
        return self._index.is_ordered and self._layout is not None

    def chromosomes(self) -> set[bytes] | None:
        return set(self._layout.names) if self._layout else None

    def has(self, chromosome: bytes) -> bool:
        return self._layout is not None and chromosome in self._layout.numbers

    def advance(self, regions: Regions) -> None:
        if self._index and self.verify() and self.file.size > self.piece_bytes:
            super().advance(regions)

    def stretches(self, regions: Regions | None) -> Iterable[Stretch]:
        if not self._genomic or self._layout is None:
            return [(0, self._start, self.file.size)]
        return self._stretches_of(regions, self._layout) if regions else self._layout.stretches_after(b"")

    def _stretches_of(self, regions: Regions, layout: Layout) -> Iterator[Stretch]:
        assert self._index
        last = regions.chromosomes[-1][0]
        for name, starts, stops in regions.chromosomes:
            if (run := layout.numbers.get(name)) is not None:
                stops = np.append(stops[:-1], FAR) if regions.onward and name == last else stops
                yield from ((layout.rank(name), *span) for span in self._index.spans(run, starts, stops, regions.ends))
        if regions.onward:
            yield from layout.stretches_after(last + b"\0")

    def tasks_for(self, spans: list[Span]) -> Iterable[RawTask]:
        return [partial(_read, self.file, spans)]


def stored_pieces(file: InputFile, start: int, rules: LineRules) -> Iterator[Piece]:
    def piece(start: int, stop: int) -> tuple[Batch, Array, int]:
        batch, offsets = rules.split(_read(file, [(start, stop)]))
        return batch, offsets.astype(np.int64) + start, stop

    while start < file.size:
        stop = file.line_start(start + BATCH_BYTES)
        yield partial(piece, start, stop)
        start = stop


def _read(file: InputFile, spans: list[Span]) -> RawLines:
    def where(offset: int) -> str:
        for start, stop in spans:
            if offset < stop - start:
                break
            offset -= stop - start + (stop == file.size and file.read(stop - 1, 1) != b"\n")
        return f"{file.name}, line {file.line_number(start + offset)}"

    return RawLines(*file.read_spans(spans), where)
