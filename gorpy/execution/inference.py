"""Infer column types from the first rows that reach a step."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from gorpy.data.arrays import Ints, rows_where
from gorpy.data.batch import Batch
from gorpy.data.column_types import ColumnType, Inferred, NoRows
from gorpy.data.numbers import ParsedNumbers, not_a_number
from gorpy.data.parts import Lines, Ragged, as_columns
from gorpy.errors import GorError
from gorpy.execution.context import ExecutionContext
from gorpy.execution.seeker import ALL_COLUMNS, PassThroughSeeker
from gorpy.execution.stream import Stream, Task, rows_of_task
from gorpy.genome.ranges import Regions
from gorpy.kernels.numbers.parsing import CellKind, read_doubles
from gorpy.kernels.text.cells import Text

SAMPLE_ROWS = 10_000
HELD_BYTES = 48 << 20
MAX_DIGITS = 38  # of an integer: as many as the widest decimal of SQL and Parquet has


def typed(stream: Stream) -> Stream:
    """Return the same rows under a schema in which every column has a type, to be inferred when it is asked for."""
    schema = stream.schema
    if schema.is_typed:
        return stream
    sample = TypeSample(stream)
    types = [known or Inferred(partial(sample.infer, column)) for column, known in enumerate(schema.types)]
    return stream.derive(schema.with_types(types), sample.tasks(), sample)


def _numeric_type(seen: int) -> ColumnType:
    if seen & CellKind.gap:
        return ColumnType.GAPS
    if seen & CellKind.decimal:
        return ColumnType.DOUBLE
    return ColumnType.LONG if seen & (CellKind.long | CellKind.word | CellKind.loose_word) else ColumnType.INTEGER


def _has_digit_strings(text: Text) -> bool:
    """Tell whether some cell is only digits, and too many for any number. Hard calls are so, and + must join them."""
    long_cells = text.take(rows_where(text.lengths() > MAX_DIGITS))
    return any(long_cells[row].isdigit() for row in range(long_cells.size))


class TypeSample(PassThroughSeeker):
    """The first rows of a stream, kept so that any column's type can be worked out when it is first asked for."""

    def __init__(self, stream: Stream) -> None:
        super().__init__([stream.seeker], ALL_COLUMNS)
        self._stream = stream
        self._rest = stream.tasks()
        self._held: list[Batch | Task] = []
        self._sample: list[Batch] | None = None
        self._spilled: SpilledSample | None = None
        self._failure: GorError | None = None

    def advance(self, regions: Regions) -> None:
        """Pass on a hint to skip rows, but only once the sample has been read."""
        self._fill()  # rows that are skipped must not change the types
        super().advance(regions)

    def tasks(self) -> Iterator[Batch | Task]:
        """Yield all the stream's rows: those that were held for the sample, and then the rest."""
        self._fill()
        while self._held:
            yield self._held.pop(0)
        if self._failure:
            raise self._failure
        yield from self._rest

    def _fill(self) -> list[Batch]:
        if self._sample is None:
            self._sample = []
            wanted, room = SAMPLE_ROWS, HELD_BYTES
            # The count is tested before a task is drawn, so that none is lost.
            tasks = (task for _, task in zip(iter(lambda: wanted, 0), self._rest, strict=False))
            try:
                calls = (partial(rows_of_task, task) for task in tasks)
                for batch, failure in self._stream.context.workers.run(calls, ahead=1):
                    self._failure = failure
                    if 0 < batch.size <= wanted and room < 0 and not isinstance(batch.parts[0], Ragged):
                        self._spilled = self._spilled or SpilledSample(self._stream.context, batch.width)
                        self._held.append(self._spilled.add(batch))
                        if not len(self._spilled.undecided(self._stream.schema.fixed)):
                            wanted = 0  # more rows would change no type
                    elif batch.size:
                        batch = batch.to_hold(len(self._held))
                        self._held.append(batch)
                        if wanted:
                            self._sample.append(batch.slice(0, min(wanted, batch.size)))
                        room -= sum(part.text().byte_count() for part in batch.parts if isinstance(part, Text | Lines))
                    wanted -= min(wanted, batch.size)
                    if self._failure:
                        break
            except GorError as error:
                self._failure = error
        return self._sample

    def infer(self, column: int) -> tuple[ColumnType, str]:
        """Infer a column's type, and for text the reason if it is known. Raise NoRows if the stream is empty."""
        sample = self._fill()
        if not sample:
            raise NoRows
        if self._stream.schema.genomic and column < 2:
            return (ColumnType.TEXT, ColumnType.INTEGER)[column], ""
        seen = 0
        for batch in sample:
            text = batch.without_ragged().text(column)
            reading = ParsedNumbers(*read_doubles(text))
            for row in reading.rows(CellKind.other)[:1].tolist():
                return ColumnType.TEXT, f" ({not_a_number(text[row])})"
            if _has_digit_strings(text):
                return ColumnType.TEXT, f" (a cell has more than {MAX_DIGITS} digits)"
            seen |= reading.seen
        seen |= int(self._spilled.seen[column]) if self._spilled else 0
        return ColumnType.TEXT if seen & CellKind.other else _numeric_type(seen), ""


class SpilledSample:
    """The part of a type-inference sample that is too large to hold, as with a cohort of thousands.

    Its rows wait on disk, and all their columns are examined on the way there.
    """

    def __init__(self, context: ExecutionContext, width: int) -> None:
        from gorpy.execution.spilling import SpillFile

        self._file, self._width = SpillFile(context), width
        self.seen = np.zeros(width, np.uint8)  # the Kinds of each column

    def undecided(self, first: int = 0) -> Ints:
        """Return the columns from `first` on that are not yet known to be text."""
        return first + rows_where(self.seen[first:] & CellKind.other == 0)

    def add(self, batch: Batch) -> Task:
        """Note the Kinds of a batch's cells and write it to disk. Return a task that reads it back."""
        lines, width, columns = batch.lines(), self._width, self.undecided()
        table = lines if lines.width == width else Lines(lines, width).columns(0, width).text()
        cells = Text(table.data, table.edges, batch.size * width).take(
            (np.arange(batch.size)[:, None] * width + columns).ravel()
        )
        self.seen[columns] |= np.bitwise_or.reduce(read_doubles(cells)[1].reshape(batch.size, len(columns)))
        spilled, size, origin = self._file.write_lines(lines), batch.size, batch.origin
        return lambda: Batch(size, as_columns(self._file.read_lines(spilled), width), origin)
