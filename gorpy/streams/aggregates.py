"""Aggregates of a column, gathered over any number of batches. Each takes rows with the numbers of their groups."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np

from gorpy.kernels.arithmetic import count_rows, total_doubles, total_integers
from gorpy.kernels.cells import Text, padded
from gorpy.kernels.keys import KeyTable
from gorpy.kernels.numbers import Kind
from gorpy.kernels.render import Pile
from gorpy.kernels.strings import extreme_rows
from gorpy.streams.arrays import (
    Array,
    Bools,
    Doubles,
    Ints,
    bounds_of,
    group_bounds,
    ordered_bits,
    rows_where,
    sort_words,
)
from gorpy.streams.columns import (
    INTEGERS,
    NON_INTEGERS,
    Numbers,
    Part,
    as_doubles,
    as_integers,
    filled,
    print_numbers,
    scatter,
)
from gorpy.streams.lists import Lists
from gorpy.streams.ordering import stable_order

# In the order of their columns.
FUNCTIONS = ("min", "med", "max", "set", "lis", "dis", "avg", "std", "sum")
NUMERIC_ONLY = ("avg", "std", "sum")
MOST, LEAST = 2**63 - 1, -(2**63)

Lister = Callable[[Lists], Text]


class Style(NamedTuple):
    """Where GROUP and GRANNO differ."""

    lister: Lister  # makes one cell of each group's items
    averages_middles: bool  # of an even number of floats; else the median is the upper one
    keeps_spellings: bool  # in lists of numbers


class ReadAs(Enum):
    TEXT = 1
    INTEGER = 2
    FLOAT = 3


class Values(NamedTuple):
    """The cells of a column that count. `rows` says which those are, unless they are all."""

    column: Part
    rows: Ints | None = None
    doubles: Doubles | None = None  # None if the integers are small, and say it all
    integers: Ints = np.empty(0, np.int64)  # cut toward zero
    fractions: Bools | None = None  # which numbers the integers do not equal


def read_values(column: Part, read_as: ReadAs) -> Values:
    if read_as is ReadAs.TEXT:
        return Values(column)
    exact = as_integers(column) if read_as is ReadAs.INTEGER else None
    if exact and not exact.seen & NON_INTEGERS:
        return Values(column, None, exact.values.astype(np.float64) if exact.seen & Kind.long else None, exact.values)
    doubles = as_doubles(column).values
    missing = np.isnan(doubles)
    rows = rows_where(~missing) if missing.any() else None
    chosen = slice(None) if rows is None else rows
    doubles = doubles[chosen]
    if exact is None:
        return Values(column, rows, doubles)
    is_exact = exact.kinds[chosen] & INTEGERS > 0
    integers = np.where(is_exact, exact.values[chosen], cut_toward_zero(doubles))
    return Values(column, rows, doubles, integers, ~is_exact & ((integers != doubles) | (doubles >= 2.0**63)))


def cut_toward_zero(doubles: Doubles) -> Ints:
    """What lies beyond 64 bits becomes the nearest integer that does not."""
    large = doubles >= 2.0**63
    return np.where(large, MOST, np.where(large | np.isnan(doubles), 0, doubles).clip(LEAST).astype(np.int64))


class Totals:
    """A row of numbers for each group, which grows as groups appear."""

    def __init__(self, initial: Array) -> None:
        self._initial = initial
        self._table = np.empty((0, len(initial)), initial.dtype)

    def of(self, groups: int) -> Array:
        if groups > len(self._table):
            grown = np.empty((max(groups, 2 * len(self._table)), len(self._initial)), self._initial.dtype)
            grown[: len(self._table)] = self._table
            grown[len(self._table) :] = self._initial
            self._table = grown
        return self._table[:groups]


class Counts(Totals):
    def __init__(self) -> None:
        super().__init__(np.zeros(1, np.int64))

    def add(self, groups: Ints, group_count: int) -> None:
        count_rows(groups, self.counts(group_count))

    def counts(self, group_count: int) -> Ints:
        return self.of(group_count).ravel()


class Held:
    """Every value, with its group."""

    def __init__(self) -> None:
        self._groups: list[Ints] = []
        self._pile = Pile(0, 0)
        self.size = 0

    def add(self, groups: Ints, text: Text) -> None:
        self._groups.append(groups)
        self._pile.add(text)
        self.size += len(groups)

    def items(self) -> tuple[Ints, Text]:
        return np.concatenate(self._groups), self._pile.text()


class TextExtreme:
    def __init__(self, greatest: bool) -> None:
        self._greatest, self._held = greatest, Held()

    def add(self, groups: Ints, text: Text, group_count: int) -> None:
        self._held.add(groups, text)
        if self._held.size > 2 * group_count + 1000:
            best, self._held = self.result(group_count), Held()
            self._held.add(np.arange(group_count), best)

    def result(self, group_count: int) -> Text:
        groups, text = self._held.items()
        return text.take(extreme_rows(text, groups, group_count, self._greatest))


def distinct_counts(table: KeyTable, group_count: int, tags_a_group: int = 1) -> Ints:
    return np.bincount(table.tags() // tags_a_group, minlength=group_count)


def listed(held: Held, group_count: int, lister: Lister) -> Text:
    groups, text = held.items()
    return lister(Lists(text.take(stable_order(sort_words(groups))), group_bounds(groups, group_count)))


class TextAggregates:
    def __init__(self, functions: Sequence[str], style: Style) -> None:
        self.functions, self._lister = functions, style.lister
        self._extremes = {name: TextExtreme(name == "max") for name in ("min", "max") if name in functions}
        self._held = Held() if {"med", "lis"} & {*functions} else None
        self._distinct = KeyTable() if {"set", "dis"} & {*functions} else None

    def add(self, groups: Ints, values: Values, group_count: int) -> None:
        text = values.column.text()
        for extreme in self._extremes.values():
            extreme.add(groups, text, group_count)
        if self._held:
            self._held.add(groups, text)
        if self._distinct:
            self._distinct.add(text, groups)

    def results(self, group_count: int) -> list[Part]:
        return [self._result(function, group_count) for function in self.functions]

    def _result(self, function: str, group_count: int) -> Part:
        if function in self._extremes:
            return self._extremes[function].result(group_count)
        if self._held and function == "lis":
            return listed(self._held, group_count, self._lister)
        if self._distinct and function == "dis":
            return Numbers(distinct_counts(self._distinct, group_count))
        if self._distinct and function == "set":
            groups, text = self._distinct.tags(), self._distinct.keys()
            ordered = text.take(stable_order(sort_words(groups), text))
            return self._lister(Lists(ordered, group_bounds(groups, group_count)))
        assert self._held
        groups, text = self._held.items()
        bounds = group_bounds(groups, group_count)
        return text.take(stable_order(sort_words(groups), text)[(bounds[:-1] + bounds[1:]) // 2])


class NumberAggregates:
    def __init__(self, functions: Sequence[str], style: Style, integers: bool) -> None:
        self.functions, self._style, self._integers = functions, style, integers
        self._doubles = Totals(np.array([0, 0, 0, np.inf, -np.inf]))
        self._exact = Totals(np.array([0, 0, 0, MOST, LEAST]))
        self._keeps_doubles = not integers or "avg" in functions or "std" in functions
        self._fractions = Counts()
        self._numbers: list[tuple[Ints, Array]] = []
        self._spellings = Held() if "lis" in functions else None
        self._sets = KeyTable() if "set" in functions else None
        self._distinct = KeyTable() if "dis" in functions else None

    def add(self, groups: Ints, values: Values, group_count: int) -> None:
        groups = groups if values.rows is None else groups[values.rows]
        if values.doubles is not None and not self._keeps_doubles:  # so far, the exact sums have stood in for them
            self._doubles.of(group_count)[:, :2] = self._exact.of(group_count)[:, :2]
            self._keeps_doubles = True
        doubles = values.doubles
        if doubles is None:
            doubles = values.integers.astype(np.float64) if self._keeps_doubles else np.empty(0)
        numbers = values.integers if self._integers else doubles
        if self._keeps_doubles:
            total_doubles(groups, doubles, self._doubles.of(group_count).ravel())
        if self._integers:
            total_integers(groups, values.integers, self._exact.of(group_count).ravel())
        if values.fractions is not None:
            self._fractions.add(groups[values.fractions], group_count)
        if "med" in self.functions:
            self._numbers.append((groups, numbers))
        if self._spellings and self._style.keeps_spellings:
            text = values.column.text()
            self._spellings.add(groups, text if values.rows is None else text.take(values.rows))
        elif self._spellings:
            self._spellings.add(groups, print_numbers(numbers))
        if self._sets:
            self._sets.add(_as_cells(numbers), groups)
        if self._distinct and values.fractions is None:
            self._distinct.add(_as_cells(numbers), 2 * groups)
        elif self._distinct and values.fractions is not None:
            bits = np.where(values.fractions, doubles.view(np.int64), numbers)
            self._distinct.add(_as_cells(bits), 2 * groups + values.fractions)

    def results(self, group_count: int) -> list[Part]:
        """A group without a number has empty cells."""
        has_numbers = rows_where((self._exact if self._integers else self._doubles).of(group_count)[:, 0])
        with np.errstate(all="ignore"):
            columns = [self._result(function, group_count) for function in self.functions]
        if len(has_numbers) == group_count:
            return columns
        return [filled(group_count, has_numbers, column.take(has_numbers).text(), b"") for column in columns]

    def _result(self, function: str, group_count: int) -> Part:
        match function:
            case "min" | "max":
                totals = (self._exact if self._integers else self._doubles).of(group_count)
                return Numbers(totals[:, 3 if function == "min" else 4].copy())
            case "avg" | "std":
                count, total, squares = self._doubles.of(group_count).T[:3]
                mean = total / count
                return Numbers(mean if function == "avg" else np.sqrt(np.abs(squares / count - mean * mean)))
            case "sum":
                return (
                    self._integer_sums(group_count)
                    if self._integers
                    else Numbers(self._doubles.of(group_count)[:, 1].copy())
                )
            case "med":
                return Numbers(self._medians(group_count))
            case "lis" if self._spellings:
                return listed(self._spellings, group_count, self._style.lister)
            case "dis" if self._distinct:
                return Numbers(distinct_counts(self._distinct, group_count, 2))
        assert self._sets
        groups = self._sets.tags()
        cells = self._sets.keys().content().reshape(-1, 9)[:, :8]
        numbers = np.ascontiguousarray(cells).view(np.int64 if self._integers else np.float64).ravel()
        order = stable_order(sort_words(groups), sort_words(numbers))
        return self._style.lister(Lists(print_numbers(numbers[order]), group_bounds(groups, group_count)))

    def _integer_sums(self, group_count: int) -> Part:
        _, exact, wraps = self._exact.of(group_count).T[:3]
        if not self._keeps_doubles:
            return Numbers(exact.copy())
        inexact = self._fractions.counts(group_count) > 0
        sums = np.where(inexact, cut_toward_zero(self._doubles.of(group_count)[:, 1]), exact)
        beyond = rows_where((wraps != 0) & ~inexact)
        if not len(beyond):
            return Numbers(sums)
        digits = Text.of([b"%d" % (int(sums[group]) + (int(wraps[group]) << 64)) for group in beyond])
        return scatter(len(sums), [(np.arange(len(sums)), print_numbers(sums)), (beyond, digits)])

    def _medians(self, group_count: int) -> Array:
        from gorpy.kernels.medians import middles, place_values

        counts = (self._exact if self._integers else self._doubles).of(group_count)[:, 0].astype(np.int64)
        bounds = bounds_of(counts)
        values, places = np.empty(bounds[-1], np.int64), bounds.copy()
        for groups, numbers in self._numbers:
            place_values(groups, numbers if self._integers else ordered_bits(numbers.view(np.int64)), places, values)
        found = middles(values, bounds)
        lower, upper = found if self._integers else ordered_bits(found).view(np.float64)
        is_upper = self._integers or not self._style.averages_middles
        result: Array = upper if is_upper else np.where(counts % 2, upper, (lower + upper) / 2)
        return result


def _as_cells(numbers: Array) -> Text:
    """Each number's eight bytes as a cell, to be used as a key."""
    starts = np.arange(0, 8 * len(numbers) + 8, 8, dtype=np.int32)
    return Text(padded(numbers.view(np.uint8)), np.column_stack([starts, starts + 9]).ravel(), len(numbers), 2)
