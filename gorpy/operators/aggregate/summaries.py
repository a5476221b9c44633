"""The counts and aggregates of groups: the columns that GROUP and GRANNO have in common."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gorpy.data.arrays import Ints, rows_where
from gorpy.data.batch import Batch
from gorpy.data.numbers import not_a_number, unreadable_rows
from gorpy.data.parts import Numbers, Part
from gorpy.data.schema import ColumnType, LazyType, Schema
from gorpy.errors import excerpt
from gorpy.kernels.relational.keys import KeyTable
from gorpy.kernels.text.cells import Text
from gorpy.operators.aggregate.aggregates import (
    Counts,
    NumberAggregates,
    ReadAs,
    Style,
    TextAggregates,
    Values,
    distinct_counts,
    read_values,
)


class Measure(NamedTuple):
    column: int
    read_as: ReadAs
    functions: Sequence[str]
    name: str  # of the column, for messages

    def read(self, batch: Batch) -> Values:
        """Read the column. Missing values are left out, but other text, and integers beyond 64 bits, are errors."""
        values = read_values(batch.column(self.column), self.read_as)
        if values.reading is None:
            return values
        for row in unreadable_rows(values.column, values.reading)[:1].tolist():
            problem = f"{self.name} is read as numbers, but {not_a_number(values.column.text()[row])}."
            raise batch.error(row, problem, f"To leave such cells out: REPLACE {self.name} FLOAT(#rc,NaN)")
        if values.fractions is not None and values.doubles is not None:
            for at in rows_where(values.fractions & (np.abs(values.doubles) >= 2.0**63))[:1].tolist():
                row = at if values.rows is None else int(values.rows[at])
                problem = (
                    f"{self.name} is read as integers, but '{excerpt(values.column.text()[row])}' is beyond 64 bits."
                )
                raise batch.error(row, problem, "Read it with -fc, or as text with -sc.")
        return values


class MeasuredValues(NamedTuple):
    lines: Text | None
    values: list[Values]


class Wanted(NamedTuple):
    count_rows: bool
    count_distinct: bool
    measures: Sequence[Measure]
    style: Style

    def read(self, batch: Batch) -> MeasuredValues:
        values = [measure.read(batch) for measure in self.measures]
        return MeasuredValues(batch.spanning() if self.count_distinct else None, values)

    def names(self, schema: Schema) -> list[str]:
        aggregates = [f"{function}_{schema.names[m.column]}" for m in self.measures for function in m.functions]
        return ["allCount"] * self.count_rows + ["distCount"] * self.count_distinct + aggregates

    def types(self, schema: Schema) -> list[LazyType | None]:
        """None has the type inferred anew."""
        own: dict[str, LazyType | None] = {"dis": ColumnType.INTEGER, "set": None, "lis": None}
        own |= {"avg": ColumnType.DOUBLE, "std": ColumnType.DOUBLE}
        aggregates = [own.get(function, schema.types[m.column]) for m in self.measures for function in m.functions]
        return [*[ColumnType.INTEGER] * (self.count_rows + self.count_distinct), *aggregates]


class GroupSummary:
    def __init__(self, wanted: Wanted) -> None:
        self._counts = Counts() if wanted.count_rows else None
        self._lines = KeyTable() if wanted.count_distinct else None
        self._aggregates = [
            TextAggregates(measure.functions, wanted.style)
            if measure.read_as is ReadAs.TEXT
            else NumberAggregates(measure.functions, wanted.style, measure.read_as is ReadAs.INTEGER)
            for measure in wanted.measures
        ]

    def add(self, groups: Ints, measured: MeasuredValues, group_count: int) -> None:
        if self._counts:
            self._counts.add(groups, group_count)
        if self._lines and measured.lines is not None:
            self._lines.add(measured.lines, groups)
        for aggregates, values in zip(self._aggregates, measured.values, strict=True):
            aggregates.add(groups, values, group_count)

    def columns(self, group_count: int) -> list[Part]:
        """A row for each group."""
        columns: list[Part] = [Numbers(self._counts.counts(group_count))] if self._counts else []
        columns += [Numbers(distinct_counts(self._lines, group_count))] if self._lines else []
        return columns + [column for aggregates in self._aggregates for column in aggregates.results(group_count)]
