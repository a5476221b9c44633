"""Keep rows on disk while they wait."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gorpy.errors import ResourceError
from gorpy.kernels.cells import Text, new_buffer
from gorpy.kernels.split import split_ragged
from gorpy.streams.arrays import Buffer, Ints
from gorpy.streams.batch import Batch
from gorpy.streams.columns import as_columns
from gorpy.streams.context import Context
from gorpy.streams.stream import Task

SPOOL_BATCHES = 16  # that stay in memory


class Spilled(NamedTuple):
    offset: int
    size: int


class SpillFile:
    """It has no name, so it vanishes however the process ends."""

    def __init__(self, context: Context) -> None:
        import tempfile

        self._folder = tempfile.gettempdir()
        self._file = context.resources.enter_context(self._checked(partial(tempfile.TemporaryFile, buffering=0)))
        self._size = 0

    def write(self, content: Buffer) -> Spilled:
        spilled = Spilled(self._size, len(content))
        while len(content):
            content = content[self._checked(partial(self._file.write, content)) :]
        self._size += spilled.size
        return spilled

    def read(self, spilled: Spilled) -> Buffer:
        """Any thread may call this. The buffer ends in padding."""
        data = new_buffer(spilled.size)
        self._checked(partial(os.preadv, self._file.fileno(), [data[: spilled.size].data], spilled.offset))
        return data

    def close(self) -> None:
        self._file.close()

    def _checked(self, call: Callable[[], Any]) -> Any:
        try:
            return call()
        except OSError as error:
            raise ResourceError(
                f"Cannot keep waiting rows in {self._folder}: {error.strerror}.",
                "Set TMPDIR to a folder with room for all the rows.",
            ) from error


def lines_in(data: Buffer, size: int) -> Text:
    edges = split_ragged(data, size, 1)[0]
    return Text(data, edges, len(edges) - 1)


class Spool:
    """Batches, each with an integer for each row, kept for a second pass."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._held: deque[tuple[Batch, Ints]] = deque()
        self._file: SpillFile | None = None
        self._spilled: list[tuple[Spilled, Spilled]] = []
        self._width = 0

    def add(self, batch: Batch, numbers: Ints) -> None:
        batch = batch.fitted()
        if len(self._held) < SPOOL_BATCHES:
            self._held.append((batch, numbers))
            return
        self._file, self._width = self._file or SpillFile(self._context), batch.width
        self._spilled.append((self._file.write(batch.lines().content()), self._file.write(numbers.view(np.uint8))))

    def replay(self, build: Callable[[Batch, Ints], Batch], most: int = 1 << 30) -> Iterator[Task]:
        """What `build` makes of the rows, at most so many at a time."""
        for batch, numbers in self._restored():
            for start in range(0, batch.size, most):
                yield partial(build, batch.slice(start, min(start + most, batch.size)), numbers[start : start + most])

    def _restored(self) -> Iterator[tuple[Batch, Ints]]:
        while self._held:
            yield self._held.popleft()
        if self._file:
            yield from self._context.workers.run(partial(self._read, self._file, *each) for each in self._spilled)
            self._file.close()

    def _read(self, file: SpillFile, lines: Spilled, numbers: Spilled) -> tuple[Batch, Ints]:
        text = lines_in(file.read(lines), lines.size)
        return Batch(text.size, as_columns(text, self._width)), file.read(numbers)[: numbers.size].view(np.int64)
