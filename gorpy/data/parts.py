"""The parts that a batch is made of. Each is a run of neighbouring columns, and decodes them only when asked."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

import numpy as np

from gorpy.data.arrays import Array, Bools, Ints
from gorpy.data.origins import Origin, PickedOrigin
from gorpy.errors import DataError, RowError, excerpt
from gorpy.kernels.numbers.printing import lay_out_doubles, print_integers
from gorpy.kernels.text.building import side_by_side
from gorpy.kernels.text.cells import Text
from gorpy.kernels.text.splitting import split_clean, split_ragged

SMALL_SHARE = 1 / 8


class Part(Protocol):
    """A run of neighbouring columns of a batch, in whatever form they are stored."""

    @property
    def width(self) -> int:
        """The number of columns."""

    def text(self) -> Text:
        """Return the cells as they are printed, with the tabs between them."""

    def columns(self, first: int, stop: int) -> Part:
        """Return the columns from `first` up to, but not including, `stop`."""

    def take(self, rows: Ints) -> Part:
        """Return the rows with these numbers, which may repeat and come in any order."""

    def slice(self, start: int, stop: int) -> Part:
        """Return the rows from `start` up to, but not including, `stop`."""


class Numbers:
    """A calculated column of integers or doubles."""

    width = 1

    def __init__(self, values: Array) -> None:
        self.values = values
        self._text: Text | None = None

    def text(self) -> Text:
        """Print the numbers, or return the text that an earlier call printed."""
        if self._text is None:
            self._text = print_numbers(self.values)
        return self._text

    def columns(self, first: int, stop: int) -> Numbers:
        """Return this part, since it has only one column."""
        return self

    def take(self, rows: Ints) -> Numbers:
        """Copy the numbers of these rows."""
        return Numbers(self.values.take(rows))

    def slice(self, start: int, stop: int) -> Numbers:
        """Return a run of rows, without copying."""
        return Numbers(self.values[start:stop])


class Lines:
    """Columns whose tabs have not been looked for yet. Sorted rows that are only printed never need them.

    If `lines` has several columns, all but its last are leading columns that have been split off already.
    """

    def __init__(self, lines: Text, width: int) -> None:
        self.lines, self.width = lines, width
        self._cells: Text | None = None

    def text(self) -> Text:
        """Return the rows with their tabs, without splitting them."""
        return self.lines if self._cells is None else self._cells

    def columns(self, first: int, stop: int) -> Part:
        """Return a run of columns, splitting the lines at their tabs if the leading columns do not suffice."""
        known = self.lines.width - 1
        if stop <= known:
            return self.lines.columns(first, stop)
        if 0 < first <= known < self.width - 1 and stop == self.width:
            return Lines(self.lines.columns(first, known + 1), stop - first)
        if self._cells is None:
            self._cells = self.lines if self.width == 1 else self._split()
        return self._cells.columns(first, stop)

    def take(self, rows: Ints) -> Part:
        """Return the rows with these numbers, split only if these lines have been."""
        return Lines(self.lines.take(rows), self.width) if self._cells is None else self._cells.take(rows)

    def slice(self, start: int, stop: int) -> Part:
        """Return a run of rows, split only if these lines have been."""
        if self._cells is None:
            return Lines(self.lines.slice(start, stop), self.width)
        return self._cells.slice(start, stop)

    def _split(self) -> Text:
        lines = self.lines if self.lines.is_whole() else side_by_side([self.lines])
        data = lines.data[lines.edges[0] :]
        edges = split_clean(data, lines.byte_count(), self.width)
        if edges is None:
            edges, counts = split_ragged(data, lines.byte_count(), self.width)
            if (counts != self.width).any():
                row = excerpt(lines[int((counts != self.width).argmax())])
                raise DataError(f"A cell holds a tab, so this row no longer fits the header:\n    {row}")
        return Text(data, edges, lines.size, self.width, 0, self.width)


class Undecoded:
    """Columns of a binary format, each of which is decoded when it is first asked for.

    `decode` makes one column, given its number and the integers that stand for the rows. If the format has a quicker
    way to print several columns together than to decode each, that is `span`.
    """

    def __init__(
        self,
        decode: Callable[[int, Ints], Part],
        rows: Ints,
        numbers: range,
        span: Callable[[range, Ints], Text] | None = None,
    ) -> None:
        self._decode, self._rows, self._numbers, self._span, self.width = decode, rows, numbers, span, len(numbers)
        self._decoded: dict[int, Part] = {}
        self._text: Text | None = None
        self.share = 1.0  # of the rows that were read together

    def text(self) -> Text:
        """Decode and print all the columns, with tabs between them."""
        if self.width == 1:
            return self.columns(0, 1).text()
        if self._text is None:
            self._text = self._span(self._numbers, self._rows) if self._span else side_by_side(self.pieces())
        return self._text

    def pieces(self) -> list[Text | Ints]:
        """Decode all the columns, as pieces for `side_by_side`."""
        if self._span or self._text is not None:
            return [self.text()]
        return [piece for column in range(self.width) for piece in pieces_of(self.columns(column, column + 1))]

    def columns(self, first: int, stop: int) -> Part:
        """Return a run of columns. A single one is decoded now, and remembered; several stay undecoded."""
        if stop - first > 1:
            narrower = Undecoded(self._decode, self._rows, self._numbers[first:stop], self._span)
            narrower._decoded, narrower.share = self._decoded, self.share
            return narrower
        number = self._numbers[first]
        if number not in self._decoded:
            self._decoded[number] = self._decode(number, self._rows)
        return self._decoded[number]

    def take(self, rows: Ints) -> Undecoded:
        """Return the rows with these numbers, still undecoded."""
        return self._with_rows(self._rows.take(rows))

    def slice(self, start: int, stop: int) -> Undecoded:
        """Return a run of rows, still undecoded."""
        return self._with_rows(self._rows[start:stop])

    def _with_rows(self, rows: Ints) -> Undecoded:
        other = Undecoded(self._decode, rows, self._numbers, self._span)
        other.share = self.share * len(rows) / max(len(self._rows), 1)
        return other


class SizedColumn(Undecoded):
    """An undecoded column, the lengths of whose cells are known without decoding it."""

    def __init__(self, decode: Callable[[int, Ints], Part], rows: Ints, number: int, lengths: Ints) -> None:
        super().__init__(decode, rows, range(number, number + 1))
        self.lengths = lengths


class QualityColumn(Undecoded):
    """An undecoded column of base qualities. `stored` gives them without a copy, counted from 0 and not from 33."""

    def __init__(
        self, decode: Callable[[int, Ints], Part], rows: Ints, number: int, stored: Callable[[], Text]
    ) -> None:
        super().__init__(decode, rows, range(number, number + 1))
        self.stored = stored


def pieces_of(part: Part) -> list[Text | Ints]:
    """Return a part as pieces for `side_by_side`. Integers stay numbers, since it prints them straight into lines."""
    if isinstance(part, Numbers) and part.values.dtype == np.int64:
        return [np.ascontiguousarray(part.values)]
    return part.pieces() if isinstance(part, Undecoded) else [part.text()]


def is_sparse(part: Part) -> bool:
    """Say whether a part uses only a small share of the memory that it keeps alive."""
    if isinstance(part, Undecoded):
        # These two kinds of column do not know their share.
        return part.share < SMALL_SHARE or isinstance(part, SizedColumn | QualityColumn)
    return isinstance(part, Text | Lines) and part.text().byte_count() < SMALL_SHARE * len(part.text().data)


def lengths_of(column: Part) -> Ints:
    """Return the length of each cell in bytes, without decoding a column that knows them."""
    return column.lengths if isinstance(column, SizedColumn) else column.text().lengths()


class Ragged:
    """A table with rows that have too few or too many cells. They can be passed on, but not rebuilt."""

    def __init__(self, cells: Text, counts: Array, origin: Origin) -> None:
        self.cells, self.counts, self.origin = cells, counts, origin
        self.width = cells.width

    def text(self) -> Text:
        """Return the rows as they were read, whatever their numbers of cells."""
        return self.cells

    def columns(self, first: int, stop: int) -> Text:
        """Return a run of columns, or raise a RowError for the first row that cannot give them.

        Surplus cells lie in the last column, so only that one cannot be read from a long row.
        """
        self.refuse((self.counts < stop) | ((self.counts > self.width) & (stop == self.width)))
        return self.cells.columns(first, stop)

    def take(self, rows: Ints) -> Ragged:
        """Return the rows with these numbers, each with its count of cells and its origin."""
        return Ragged(self.cells.take(rows), self.counts.take(rows), PickedOrigin(self.origin, rows))

    def slice(self, start: int, stop: int) -> Ragged:
        """Return a run of rows, each with its count of cells and its origin."""
        origin = PickedOrigin(self.origin, np.arange(start, stop))
        return Ragged(self.cells.slice(start, stop), self.counts[start:stop], origin)

    def refuse(self, bad: Bools) -> None:
        """Raise an error about its number of cells for the first row that the mask marks, if there is one."""
        if bad.any():
            row = int(bad.argmax())
            raise RowError(
                row,
                f"This row has {self.counts[row]} cells, but the header has {self.width} columns.\n"
                f"    {self.origin(row)}: {excerpt(self.cells[row])}",
                "Mend the row. Or drop such rows with FILTERINVALIDROWS, or fill short ones with NOR -nv.",
            )


def print_numbers(values: Array) -> Text:
    """Print integers or doubles as a column of text."""
    values = np.ascontiguousarray(values)
    if values.dtype != np.float64:
        return print_integers(values)
    import orjson

    return lay_out_doubles(values, orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY))


def as_columns(lines: Text, width: int) -> list[Part]:
    """Return the parts for cells that each span `width` columns. There are no parts if that is 0."""
    return [Lines(lines, width)] if width > 1 else [lines] * width
