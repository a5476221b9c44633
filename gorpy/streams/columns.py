"""The parts that a batch is made of. Each is a run of neighbouring columns, and decodes them only when asked."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from gorpy.errors import DataError, RowError, shown
from gorpy.kernels.cells import Text
from gorpy.kernels.digits import lay_out_doubles, print_integers
from gorpy.kernels.keys import KeyTable
from gorpy.kernels.numbers import Kind, read_doubles, read_integers
from gorpy.kernels.render import side_by_side, stack
from gorpy.kernels.split import split_clean, split_ragged
from gorpy.kernels.strings import change_case, equal
from gorpy.streams.arrays import Array, Bools, Buffer, Doubles, Ints, grouped, rows_where
from gorpy.streams.origins import Origin, Picked

SMALL_SHARE = 1 / 8
DECIMAL_COMMA = "has a decimal comma, so it is text and not a number"
# Beside the gaps, in capitals: what PIVOT and TAG give for no value, and what spreadsheets and databases do.
MISSING_MARKS = b"? - NA N/A #N/A NULL \\N NONE NOT_FOUND <NA>".split()


class Part(Protocol):
    @property
    def width(self) -> int: ...

    def text(self) -> Text:
        """The part's cells as they are printed, with the tabs between them."""

    def columns(self, first: int, stop: int) -> Part: ...

    def take(self, rows: Ints) -> Part: ...

    def slice(self, start: int, stop: int) -> Part: ...


class Numbers:
    """A calculated column of integers or doubles."""

    width = 1

    def __init__(self, values: Array) -> None:
        self.values = values
        self._text: Text | None = None

    def text(self) -> Text:
        if self._text is None:
            self._text = print_numbers(self.values)
        return self._text

    def columns(self, first: int, stop: int) -> Numbers:
        return self

    def take(self, rows: Ints) -> Numbers:
        return Numbers(self.values.take(rows))

    def slice(self, start: int, stop: int) -> Numbers:
        return Numbers(self.values[start:stop])


class Lines:
    """Columns whose tabs have not been looked for yet. Sorted rows that are only printed never need them.

    If `lines` has several columns, all but its last are the first of these.
    """

    def __init__(self, lines: Text, width: int) -> None:
        self.lines, self.width = lines, width
        self._cells: Text | None = None

    def text(self) -> Text:
        return self.lines if self._cells is None else self._cells

    def columns(self, first: int, stop: int) -> Part:
        known = self.lines.width - 1
        if stop <= known:
            return self.lines.columns(first, stop)
        if 0 < first <= known < self.width - 1 and stop == self.width:
            return Lines(self.lines.columns(first, known + 1), stop - first)
        if self._cells is None:
            self._cells = self.lines if self.width == 1 else self._split()
        return self._cells.columns(first, stop)

    def take(self, rows: Ints) -> Part:
        return Lines(self.lines.take(rows), self.width) if self._cells is None else self._cells.take(rows)

    def slice(self, start: int, stop: int) -> Part:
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
                row = shown(lines[int((counts != self.width).argmax())])
                raise DataError(f"A cell holds a tab, so this row no longer fits the header:\n    {row}")
        return Text(data, edges, lines.size, self.width, 0, self.width)


class Undecoded:
    """Columns of a binary format. `decode` makes one of them, given its number and what stands for the rows.

    If the format has a quicker way to print several together than to decode each, that is `span`.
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
        if self.width == 1:
            return self.columns(0, 1).text()
        if self._text is None:
            self._text = self._span(self._numbers, self._rows) if self._span else side_by_side(self.pieces())
        return self._text

    def pieces(self) -> list[Text | Ints]:
        if self._span or self._text is not None:
            return [self.text()]
        return [piece for column in range(self.width) for piece in pieces_of(self.columns(column, column + 1))]

    def columns(self, first: int, stop: int) -> Part:
        if stop - first > 1:
            narrower = Undecoded(self._decode, self._rows, self._numbers[first:stop], self._span)
            narrower._decoded, narrower.share = self._decoded, self.share
            return narrower
        number = self._numbers[first]
        if number not in self._decoded:
            self._decoded[number] = self._decode(number, self._rows)
        return self._decoded[number]

    def take(self, rows: Ints) -> Undecoded:
        return self._with_rows(self._rows.take(rows))

    def slice(self, start: int, stop: int) -> Undecoded:
        return self._with_rows(self._rows[start:stop])

    def _with_rows(self, rows: Ints) -> Undecoded:
        other = Undecoded(self._decode, rows, self._numbers, self._span)
        other.share = self.share * len(rows) / max(len(self._rows), 1)
        return other


class Measured(Undecoded):
    """One such column, the lengths of whose cells are known without decoding it."""

    def __init__(self, decode: Callable[[int, Ints], Part], rows: Ints, number: int, lengths: Ints) -> None:
        super().__init__(decode, rows, range(number, number + 1))
        self.lengths = lengths


class Scores(Undecoded):
    """One such column, of qualities. `stored` gives them without a copy, counted from 0 and not from 33."""

    def __init__(
        self, decode: Callable[[int, Ints], Part], rows: Ints, number: int, stored: Callable[[], Text]
    ) -> None:
        super().__init__(decode, rows, range(number, number + 1))
        self.stored = stored


def pieces_of(part: Part) -> list[Text | Ints]:
    """For `side_by_side`, which prints integers straight into their lines."""
    if isinstance(part, Numbers) and part.values.dtype == np.int64:
        return [np.ascontiguousarray(part.values)]
    return part.pieces() if isinstance(part, Undecoded) else [part.text()]


def is_sparse(part: Part) -> bool:
    """Whether it is only a small share of what it keeps in memory."""
    if isinstance(part, Undecoded):
        return part.share < SMALL_SHARE or isinstance(part, Measured | Scores)  # which do not know their share
    return isinstance(part, Text | Lines) and part.text().byte_count() < SMALL_SHARE * len(part.text().data)


def lengths_of(column: Part) -> Ints:
    return column.lengths if isinstance(column, Measured) else column.text().lengths()


class Ragged:
    """A table with rows that have too few or too many cells. They can be passed on, but not rebuilt."""

    def __init__(self, cells: Text, counts: Array, origin: Origin) -> None:
        self.cells, self.counts, self.origin = cells, counts, origin
        self.width = cells.width

    def text(self) -> Text:
        return self.cells

    def columns(self, first: int, stop: int) -> Text:
        """Surplus cells lie in the last column, so only that one cannot be read from a long row."""
        self.refuse((self.counts < stop) | ((self.counts > self.width) & (stop == self.width)))
        return self.cells.columns(first, stop)

    def take(self, rows: Ints) -> Ragged:
        return Ragged(self.cells.take(rows), self.counts.take(rows), Picked(self.origin, rows))

    def slice(self, start: int, stop: int) -> Ragged:
        origin = Picked(self.origin, np.arange(start, stop))
        return Ragged(self.cells.slice(start, stop), self.counts[start:stop], origin)

    def refuse(self, bad: Bools) -> None:
        if bad.any():
            row = int(bad.argmax())
            raise RowError(
                row,
                f"This row has {self.counts[row]} cells, but the header has {self.width} columns.\n"
                f"    {self.origin(row)}: {shown(self.cells[row])}",
                "Mend the row. Or drop such rows with FILTERINVALIDROWS, or fill short ones with NOR -nv.",
            )


class Reading(NamedTuple):
    """A column read as numbers: the values, each cell's Kind, and all the Kinds that occur."""

    values: Array
    kinds: Array
    seen: int

    def rows(self, kinds: int) -> Ints:
        """The rows of any of these Kinds."""
        return rows_where(self.kinds & kinds) if self.seen & kinds else np.empty(0, np.int64)


INTEGERS = Kind.integer | Kind.long
NON_INTEGERS = 255 & ~INTEGERS


def as_integers(column: Part) -> Reading:
    if isinstance(column, Numbers) and column.values.dtype == np.int64:
        return Reading(column.values, np.full(len(column.values), Kind.long, np.uint8), Kind.long)
    return Reading(*read_integers(column.text()))


def as_doubles(column: Part) -> Reading:
    if isinstance(column, Numbers):
        values = column.values.astype(np.float64, copy=False)
        return Reading(values, np.full(len(values), Kind.decimal, np.uint8), Kind.decimal)
    return Reading(*read_doubles(column.text()))


def print_numbers(values: Array) -> Text:
    values = np.ascontiguousarray(values)
    if values.dtype != np.float64:
        return print_integers(values)
    import orjson

    return lay_out_doubles(values, orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY))


def with_decimals(values: Doubles, count: int) -> Text:
    """Rounded as FORM does."""
    from gorpy.kernels.formatting import round_printed

    return round_printed(print_numbers(values), "f", np.ones(len(values), np.int64), np.full(len(values), count))


def as_columns(lines: Text, width: int) -> list[Part]:
    """The parts for cells that span so many columns, perhaps none."""
    return [Lines(lines, width)] if width > 1 else [lines] * width


def in_case(text: Text, upper: bool) -> Text:
    changed = change_case(text, upper)
    if changed is None:  # full Unicode mapping, on all the lines at once
        lines = side_by_side([text]).content().tobytes().decode(errors="surrogateescape")
        return Text.of((lines.upper() if upper else lines.lower()).encode(errors="surrogateescape").split(b"\n")[:-1])
    return changed


def has_decimal_comma(cell: bytes) -> bool:
    """Tell whether a cell is a number as written in much of Europe: 1,5 or 1.234,5."""
    return re.fullmatch(rb" *[-+]?(\d*|\d{1,3}([. ]\d{3})+),(\d+|(?<=\d,))([eE][-+]?\d+)? *", cell) is not None


def not_a_number(cell: bytes) -> str:
    """What to say of a cell that was read as a number and is not one."""
    if has_decimal_comma(cell):
        return f"'{shown(cell)}' {DECIMAL_COMMA}"
    return f"'{shown(cell)}' is not a number"


def unreadable_rows(column: Part, reading: Reading) -> Ints:
    """Find the cells that are neither numbers nor a usual way to write that there is none.

    This is for commands that leave missing values out. Leaving out 1,5 or <0.01 too would change their answer unseen.
    """
    rows = reading.rows(Kind.other)
    if not len(rows):
        return rows
    from gorpy.kernels.pieces import trim

    marks = KeyTable()
    marks.add(Text.of(MISSING_MARKS))
    return rows[marks.find(in_case(trim(column.text().take(rows)), upper=True)) < 0]


def scatter(size: int, pieces: Sequence[tuple[Ints, Text]]) -> Text:
    """One column from pieces that each fill some of its rows. Of two that fill a row, the later counts."""
    picks = np.empty(size, np.int64)
    stored = []
    count = 0
    for rows, text in pieces:
        if text.stride == 0:
            stored.append(text.slice(0, 1))
            picks[rows] = count
        else:
            stored.append(text)
            picks[rows] = np.arange(count, count + len(rows))
        count += len(stored[-1])
    return stack(stored).take(picks)


def either(is_first: Bools, first: Text, second: Text) -> Text:
    """Row by row, the cell of the first or of the second."""
    firsts, seconds = rows_where(is_first), rows_where(~is_first)
    if not len(firsts) or not len(seconds):
        return first if len(firsts) else second
    return scatter(first.size, [(firsts, first.take(firsts)), (seconds, second.take(seconds))])


def cells_are(text: Text, cell: bytes) -> Bools:
    return equal(text, Text.constant(cell, text.size))


def glued(*pieces: Text | bytes) -> Text:
    """Row by row, these pieces with nothing between them. At least one is a Text."""
    size = next(piece.size for piece in pieces if isinstance(piece, Text))
    return side_by_side([Text.constant(piece, size) if isinstance(piece, bytes) else piece for piece in pieces], False)


def by_distinct(text: Text) -> Iterator[tuple[bytes, Ints]]:
    """Each distinct cell with its rows. It is meant for columns of few values."""
    if text.stride == 0 and text.size:
        yield text[0], np.arange(text.size)
        return
    table = KeyTable()
    numbers = table.add(text)
    order, bounds = grouped(numbers)
    for cell, (start, stop) in zip(table.keys().values(), pairwise(bounds.tolist()), strict=False):
        yield cell, order[start:stop]


def filled(size: int, rows: Ints, text: Text, fill: bytes) -> Text:
    """A column with this text in these rows, and the fill in all others."""
    picks = np.full(size, len(rows))
    picks[rows] = np.arange(len(rows))
    return stack([text, Text.of([fill])]).take(picks)


def as_matrix(cells: Text, length: int) -> Buffer:
    """A row of bytes for each cell. They all have this length."""
    content: Buffer = side_by_side([cells]).content()
    return content.reshape(cells.size, length + 1)[:, :-1]
