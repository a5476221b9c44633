"""Read a column as numbers for an expression, and single out the rows whose cells do not fit."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gorpy.data.arrays import Doubles, Ints, rows_where
from gorpy.data.columns import Blank
from gorpy.data.numbers import NON_INTEGERS, as_doubles, as_integers, not_a_number
from gorpy.data.schema import Schema
from gorpy.errors import excerpt
from gorpy.expressions.rows import Evaluator, Failure, Misfit, RowSelection
from gorpy.kernels.numbers.parsing import CellKind


def read_as_integers(schema: Schema, column: int, is_strict: bool, rows: RowSelection) -> Ints:
    """Read a column as integers. Another number or a gap is a Misfit, or a Failure if the reading `is_strict`."""
    reading = as_integers(rows.column(column))
    if reading.seen & CellKind.other:
        raise _bad_cells(schema, column, rows, reading.rows(CellKind.other))
    misfits = reading.seen & NON_INTEGERS
    if misfits & CellKind.empty and not _is_blank_a_gap(schema, column, reading.rows(CellKind.empty)):
        misfits &= ~CellKind.empty
    if misfits and is_strict:
        raise _bad_cells(schema, column, rows, reading.rows(misfits), "an integer")
    if misfits & CellKind.empty:
        raise Misfit(rows.in_batch(reading.rows(CellKind.empty)), column, is_gap=True)
    if misfits:
        raise Misfit(rows.in_batch(reading.rows(misfits)), column, is_gap=False)
    return reading.values


def read_as_doubles(schema: Schema, column: int, rows: RowSelection) -> Doubles:
    """Read a column as doubles. Blanks and gaps are NaN, and other text is a Failure."""
    reading = as_doubles(rows.column(column))
    if reading.seen & CellKind.other:
        raise _bad_cells(schema, column, rows, reading.rows(CellKind.other))
    return reading.values


def rounded_gaps(schema: Schema, columns: Sequence[int], number: Evaluator, rows: RowSelection, whole: Ints) -> Ints:
    """Find the rows in which rounding has made 0 of a `number` that is NaN because one of its columns has a gap."""
    zeros = rows_where(whole == 0)
    if not len(zeros):
        return zeros
    has_gap, suspects = np.zeros(len(zeros), np.bool_), rows.narrow(zeros)
    for column in columns:
        reading = as_doubles(suspects.column(column))
        has_gap[reading.rows(CellKind.gap)] = True
        # A step that calculates with a blank passes it on as NaN.
        absent = reading.rows(CellKind.empty | CellKind.word | CellKind.decimal)
        absent = absent[np.isnan(reading.values[absent])]
        if len(absent) and schema.columns[column].blank() is not Blank.ZERO:
            has_gap[absent] = True
    gaps: Ints = zeros[has_gap]
    return gaps[np.isnan(number(rows.narrow(gaps)))] if len(gaps) else gaps


def _is_blank_a_gap(schema: Schema, column: int, blanks: Ints) -> bool:
    meaning = schema.columns[column].blank()
    if meaning is Blank.UNCLEAR:
        problem = (
            f"In column {schema.names[column]}, a blank may be a missing value of its source, "
            "or a 0 that a join or a merge has filled in"
        )
        raise Failure(blanks, lambda _: problem, "Give that step a fill: -e 0 or -e NA, or for MAP -m 0 or -m NA.")
    return meaning is Blank.GAP


def _bad_cells(schema: Schema, column: int, rows: RowSelection, bad: Ints, wanted: str = "") -> Failure:
    name, text = schema.names[column], rows.column(column).text()

    def problem(row: int) -> str:
        if not text[row].strip():
            return f"In column {name}, a blank is a missing value, and not {wanted}"
        complaint = f"'{excerpt(text[row])}' is not {wanted}" if wanted else not_a_number(text[row])
        return f"In column {name}, {complaint}"

    if not text[int(bad[0])].strip():
        return Failure(bad, problem, f"Leave such rows out with WHERE {name} != '', or test for them with IF.")
    return Failure(bad, problem, f"Set its type with SETCOLTYPE, or read it with FLOAT({name},default).")
