"""A stable sort of any number of rows. What does not fit in memory waits on disk, in sorted runs."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import partial
from typing import IO

from gorpy.errors import ResourceError
from gorpy.kernels.cells import MOST_BYTES, Text, padded
from gorpy.kernels.render import side_by_side
from gorpy.kernels.split import split_ragged
from gorpy.streams.batch import Batch
from gorpy.streams.context import Context
from gorpy.streams.merging import merge
from gorpy.streams.ordering import Heap, Keyed, RowOrder

SPILL_PIECE_BYTES = 512 << 10


class Sort:
    """Rows are added, and then drained in order. After that it can be used again."""

    def __init__(self, context: Context, order: RowOrder) -> None:
        self.context, self.order = context, order
        self._budget = min(context.settings.sort_bytes, MOST_BYTES // 2)
        self._heap = Heap(order, self._budget)
        self._file: IO[bytes] | None = None
        self._runs: list[list[tuple[int, int]]] = []  # each piece's offset and size

    @property
    def memory(self) -> int:
        return self._heap.memory + len(self._runs) * self._budget

    def add(self, rows: Keyed) -> None:
        self._heap.add(rows)
        if self._heap.memory > self._budget:
            self._spill()

    def drain(self) -> Iterator[Batch]:
        if not self._runs:
            return map(self.order.batch, self._take_heap().sorted())
        self._spill()
        runs, self._runs = self._runs, []
        file, self._file = self._file, None
        assert file is not None
        return self._merged(file, runs)

    def _take_heap(self) -> Heap:
        heap, self._heap = self._heap, Heap(self.order, self._budget)
        return heap

    def _spill(self) -> None:
        import tempfile

        run = []
        pieces = self._take_heap().sorted(min(SPILL_PIECE_BYTES, self._budget))
        try:
            # It has no name, so it vanishes however the process ends.
            self._file = self._file or self.context.resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            for lines in self.context.workers.run(partial(side_by_side, [piece]) for piece in pieces):
                run.append((self._file.tell(), self._file.write(lines.content())))
            self._file.flush()
        except OSError as error:
            raise ResourceError(
                f"Cannot put sorted rows in {tempfile.gettempdir()}: {error.strerror}.",
                "Set TMPDIR to a folder with room for all the rows.",
            ) from error
        self._runs.append(run)

    def _merged(self, file: IO[bytes], runs: list[list[tuple[int, int]]]) -> Iterator[Batch]:
        def read(offset: int, size: int) -> Batch:
            data = padded(os.pread(file.fileno(), size, offset))
            edges, counts = split_ragged(data, size, 1)
            return self.order.batch(Text(data, edges, len(counts)))

        inputs = [(partial(read, *piece) for piece in run) for run in runs]
        yield from merge(inputs, self.order, self.context.workers)
        file.truncate(0)
