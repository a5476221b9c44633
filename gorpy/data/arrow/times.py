"""Write Arrow's dates, times and timestamps as ISO 8601 text."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

from gorpy.data.arrays import Array, Ints
from gorpy.data.arrow.buffers import text_of, values_of
from gorpy.data.cells import concat_cells
from gorpy.kernels.numbers.printing import print_integers
from gorpy.kernels.text.cells import Text
from gorpy.kernels.text.strings import cut

PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
DAY_MILLISECONDS = 86_400_000


def is_moment(kind: Any) -> bool:
    """Say whether an Arrow type is a date, a time of day or a timestamp. A duration is none: it stays a number."""
    return bool(pa.types.is_date(kind) or pa.types.is_time(kind) or pa.types.is_timestamp(kind))


def moments(array: Any) -> Text:
    """Spell each value. A timestamp that has a zone is given in UTC, with a Z. The cells of nulls are arbitrary."""
    kind = array.type
    counts = values_of(array, f"i{kind.byte_width}").astype(np.int64)
    if pa.types.is_date(kind):
        return _spelt((counts // DAY_MILLISECONDS if pa.types.is_date64(kind) else counts).view("datetime64[D]"))
    seconds, rest = np.divmod(counts, PER_SECOND[kind.unit])
    text = timestamps(seconds, rest * (10**9 // PER_SECOND[kind.unit]))
    if pa.types.is_time(kind):
        return cut(text, np.full(text.size, len("1970-01-01T")), text.lengths())
    return concat_cells(text, b"Z") if kind.tz else text


def int96_moments(in_microseconds: Any, in_nanoseconds: Any) -> Text:
    """Spell INT96 timestamps, from two readings of them.

    In nanoseconds they wrap round outside the years 1677 to 2262, but the difference of the two readings does not.
    """
    seconds, wrapped = values_of(in_microseconds, np.int64) // 10**6, values_of(in_nanoseconds, np.int64)
    # Arrow 20 stores a moment before 1970 with a negative time of day, which reads as 2^64 nanoseconds later. That
    # puts it between the years 2262 and 2554, and gives it a part of a microsecond that no real date there has.
    is_early = (seconds > 2**63 // 10**9) & (seconds <= 2**64 // 10**9) & ((wrapped - seconds * 10**9) % 1000 != 0)
    seconds = np.where(is_early, wrapped // 10**9, seconds)
    more, nanoseconds = np.divmod(wrapped - seconds * 10**9, 10**9)
    return timestamps(seconds + more, nanoseconds)


def timestamps(seconds: Ints, nanoseconds: Ints) -> Text:
    """Spell moments since the epoch. A fraction, if there is one, has three, six or nine digits."""
    whole = _spelt(seconds.view("datetime64[s]"))
    if not nanoseconds.any():
        return whole
    digits = np.select([nanoseconds % 10**power == 0 for power in (9, 6, 3)], [0, 3, 6], 9)
    points = Text.of([b"", b"."]).take((digits > 0).astype(np.int64))
    padded = print_integers(nanoseconds + 10**9)  # the 1 in front keeps the zeros
    return concat_cells(whole, points, cut(padded, np.ones_like(digits), digits + 1))


def _spelt(values: Array) -> Text:
    """NumPy's calendar has every year, where Python's and Arrow's own printing stop at 9999 or soon after."""
    spelt = values.astype("S")
    width = spelt.itemsize
    text = text_of(pa.Array.from_buffers(pa.binary(width), len(spelt), [None, pa.py_buffer(spelt)]).cast(pa.binary()))
    lengths = np.strings.str_len(spelt).astype(np.int64)
    return cut(text, np.zeros_like(lengths), lengths)
