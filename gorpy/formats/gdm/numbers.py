"""The numbers of a dataset's fields. They are doubles, except that a cell which no double holds keeps its text."""

from __future__ import annotations

from decimal import Decimal

import numpy as np

from gorpy.data.arrays import Doubles, rows_where
from gorpy.data.batch import Batch
from gorpy.data.cells import choose_cells, scatter
from gorpy.data.numbers import ParsedNumbers, as_doubles
from gorpy.data.parts import Numbers, Part, print_numbers
from gorpy.data.true_values import MIN_SPARSE, inexact_rows
from gorpy.formats.gdm.schema import FIRST_FIELD, RegionSchema
from gorpy.kernels.numbers.formatting import round_printed
from gorpy.kernels.text.cells import Text
from gorpy.kernels.text.substrings import trim

NULL = b"null"
MAX_EXPONENT_DIGITS = 9


def plain_numbers(values: Doubles, null: bytes = NULL) -> Text:
    """Print numbers with every digit that they need, and no exponent, trailing zero or bare point."""
    sizes = np.abs(values)
    is_whole = (values == np.trunc(values)) & (sizes < MIN_SPARSE)
    if is_whole.all():
        return print_numbers(values.astype(np.int64))
    has_exponent = ~is_whole & np.isfinite(values) & ((sizes < 1e-3) | (sizes >= 1e7))
    is_null = np.isnan(values)
    whole, long, nulls, usual = map(rows_where, (is_whole, has_exponent, is_null, ~(is_whole | has_exponent | is_null)))
    decimals = (18 - np.log10(sizes[long])).clip(1).astype(np.int64)
    formatted = round_printed(print_numbers(values[long]), "f", np.ones(len(long), np.int64), decimals)
    pieces = [
        (whole, print_numbers(values[whole].astype(np.int64))),
        (long, trim(trim(formatted, ord("0"), ord("0"), False), ord("."), ord("."), False)),
        (nulls, Text.constant(null, len(nulls))),
        (usual, print_numbers(values[usual])),
    ]
    return scatter(len(values), [piece for piece in pieces if len(piece[0])])


def printed_cells(cells: Part, null: bytes = NULL) -> Text:
    """Print a numeric column as `plain_numbers` does, but copy the cells that a double would change."""
    reading = as_doubles(cells)
    return _with_inexact_cells(plain_numbers(reading.values, null), cells, reading).text()


def printed(schema: RegionSchema, batch: Batch, null: bytes = NULL) -> Batch:
    """Print all the numeric fields of some regions."""
    numeric = [column for column, field in enumerate(schema, FIRST_FIELD) if field.is_number]
    return batch.replaced({column: printed_cells(batch.column(column), null) for column in numeric})


def normalized(cells: Part, reading: ParsedNumbers) -> Part:
    """Return a column in which equal numbers print alike, and a null is NaN."""
    return _with_inexact_cells(Numbers(reading.values + 0.0), cells, reading)  # adding 0 turns -0 into 0


def _with_inexact_cells(formatted: Part, cells: Part, reading: ParsedNumbers) -> Part:
    """Put back the cells that a double does not hold, such as 64-bit ids and 1e-400."""
    if not len(rows := inexact_rows(cells, reading.values)):
        return formatted
    is_inexact = np.zeros(len(reading.values), np.bool_)
    is_inexact[rows] = True
    return choose_cells(is_inexact, cells.text(), formatted.text())


def exact_value(text: str) -> Decimal:
    """Parse a number without rounding it. One whose exponent is too large even for a Decimal is read as a double."""
    exponent = text.lower().partition("e")[2]
    return Decimal(float(text) if len(exponent) > MAX_EXPONENT_DIGITS else text)
