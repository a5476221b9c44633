"""The numbers of a dataset's fields. They are doubles, except that a cell which no double holds keeps its text."""

from __future__ import annotations

import sys
from decimal import Decimal

import numpy as np

from gorpy.formats.gdm.schema import FIRST_FIELD, Schema
from gorpy.kernels.cells import Text
from gorpy.kernels.formatting import round_printed
from gorpy.kernels.numbers import Kind
from gorpy.kernels.pieces import trim
from gorpy.kernels.strings import find
from gorpy.streams.arrays import Bools, Doubles, Ints, rows_where
from gorpy.streams.batch import Batch
from gorpy.streams.columns import Numbers, Part, Reading, as_doubles, either, in_case, print_numbers, scatter

NULL = b"null"
MAX_EXACT_INTEGER = 2.0**53
MAX_EXPONENT_DIGITS = 9
SHORTEST_INEXACT = len("1e400")


def plain_numbers(values: Doubles, null: bytes = NULL) -> Text:
    """Print numbers with every digit that they need, and no exponent, trailing zero or bare point."""
    sizes = np.abs(values)
    is_whole = (values == np.trunc(values)) & (sizes < MAX_EXACT_INTEGER)
    if is_whole.all():
        return print_numbers(values.astype(np.int64))
    has_exponent = ~is_whole & np.isfinite(values) & ((sizes < 1e-3) | (sizes >= 1e7))
    is_null = np.isnan(values)
    whole, long, nulls, usual = map(rows_where, (is_whole, has_exponent, is_null, ~(is_whole | has_exponent | is_null)))
    decimals = (18 - np.log10(sizes[long])).clip(1).astype(np.int64)
    spelt = round_printed(print_numbers(values[long]), "f", np.ones(len(long), np.int64), decimals)
    pieces = [
        (whole, print_numbers(values[whole].astype(np.int64))),
        (long, trim(trim(spelt, ord("0"), ord("0"), False), ord("."), ord("."), False)),
        (nulls, Text.constant(null, len(nulls))),
        (usual, print_numbers(values[usual])),
    ]
    return scatter(len(values), [piece for piece in pieces if len(piece[0])])


def printed_cells(cells: Part, null: bytes = NULL) -> Text:
    """Print a numeric column as `plain_numbers` does, but copy the cells that a double would change."""
    reading = as_doubles(cells)
    text = plain_numbers(reading.values, null)
    is_inexact = inexact_cells(cells, reading)
    return either(is_inexact, cells.text(), text) if is_inexact.any() else text


def printed(schema: Schema, batch: Batch, null: bytes = NULL) -> Batch:
    """Print all the numeric fields of some regions."""
    numeric = [column for column, field in enumerate(schema, FIRST_FIELD) if field.is_number]
    return batch.replaced({column: printed_cells(batch.column(column), null) for column in numeric})


def normalized(cells: Part, reading: Reading) -> Part:
    """Give a column in which equal numbers are spelt alike, and a null is NaN."""
    numbers = Numbers(reading.values + 0.0)  # which turns -0 into 0
    is_inexact = inexact_cells(cells, reading)
    return either(is_inexact, cells.text(), numbers.text()) if is_inexact.any() else numbers


def is_extreme(sizes: Doubles) -> Bools:
    """Mark the sizes at which one double stands for several integers, or for 0 and the numbers too small for it."""
    return (sizes >= MAX_EXACT_INTEGER) | (sizes < sys.float_info.min)


def inexact_cells(cells: Part, reading: Reading) -> Bools:
    """Mark the cells that a double may not hold: integers from 2**53 on, and numbers such as 1e-400 and 1e400."""
    result = np.zeros(len(reading.values), np.bool_)
    is_computed = isinstance(cells, Numbers) and cells.values.dtype == np.float64
    if is_computed or not reading.seen & (Kind.long | Kind.decimal):
        return result
    sizes = np.abs(reading.values)
    rows = rows_where(is_extreme(sizes))
    if len(rows):
        rows = rows[reading.kinds[rows] & (Kind.long | Kind.decimal) > 0]
        text = cells.take(rows).text()
        long = rows_where(text.lengths() >= SHORTEST_INEXACT)
        if len(long):
            result[rows[long]] = _is_inexact(in_case(text.take(long), upper=False), sizes[rows[long]])
    return result


def _is_inexact(text: Text, sizes: Doubles) -> Bools:
    def holds(piece: bytes) -> Bools:
        return find(text, Text.constant(piece, text.size)) >= 0

    is_tiny = (sizes < 1) & (holds(b"e-") | (text.lengths() > -sys.float_info.min_10_exp))  # and not just 0.0
    is_long_integer = (sizes > 1) & ~holds(b"e") & ~holds(b".")
    result: Bools = is_tiny | is_long_integer | np.isinf(sizes)
    return result


def exact_value(text: str) -> Decimal:
    """Give the value of a number in digits. An exponent that is too large even for a Decimal is read as a double's."""
    exponent = text.lower().partition("e")[2]
    return Decimal(float(text) if len(exponent) > MAX_EXPONENT_DIGITS else text)


def tie_breaks(cells: Text, reading: Reading) -> Ints:
    """Give a second sort key, which puts the cells that read as the same double in the order of their true values."""
    ranks = np.zeros(cells.size, np.int64)
    if (is_inexact := inexact_cells(cells, reading)).any():
        rows = rows_where(np.isin(reading.values, reading.values[is_inexact]))
        values = [exact_value(cell.decode()) for cell in cells.take(rows).values()]
        places = {value: place for place, value in enumerate(sorted({*values}))}
        ranks[rows] = [places[value] for value in values]
    return ranks


def exact_signs(cells: Part, number: str) -> Doubles:
    """Give -1, 0 or 1 as each cell's true value is below, at or above a number's; and NaN for a null."""
    reading, wanted = as_doubles(cells), exact_value(number)
    is_tied = reading.values == float(wanted)
    with np.errstate(invalid="ignore"):
        signs = np.where(is_tied, 0.0, np.sign(reading.values - float(wanted)))
    if wanted == 0:  # a column may be full of true zeros
        is_tied &= inexact_cells(cells, reading)
    if len(rows := rows_where(is_tied)):
        values = (exact_value(cell.decode()) for cell in cells.take(rows).text().values())
        signs[rows] = [value.compare(wanted) for value in values]
    return signs
