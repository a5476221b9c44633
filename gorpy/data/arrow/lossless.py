"""The narrowest Arrow type that holds a column's cells without loss."""

from __future__ import annotations

from enum import IntFlag
from functools import cache, cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from gorpy.data.arrow.buffers import number_array
from gorpy.data.numbers import INTEGERS, ParsedNumbers, as_doubles, as_integers
from gorpy.data.parts import Numbers, Part
from gorpy.kernels.numbers.exactness import would_lose
from gorpy.kernels.numbers.parsing import CellKind

ABSENT = CellKind.empty | CellKind.gap


class Needs(IntFlag):
    """What some cell of a column asks for."""

    INTEGER = 1
    LONG = 2
    DOUBLE = 4
    TEXT = 8
    ALL_DIGITS = 16  # it has more than a double keeps
    GAPS = 32  # it is NA or a dot

    @cached_property
    def is_text(self) -> bool:
        """True if no numeric type holds all the cells."""
        return Needs.TEXT in self or Needs.DOUBLE | Needs.ALL_DIGITS in self


def examined(column: Part) -> tuple[Needs, ParsedNumbers | None]:
    """And the cells as numbers, unless they need text."""
    if isinstance(column, Numbers):
        if column.values.dtype == np.float64:
            return Needs.DOUBLE, as_doubles(column)
        largest = max(int(column.values.max(initial=0)), -int(column.values.min(initial=0)))
        return Needs.INTEGER | Needs.LONG * (largest >= 2**31) | Needs.ALL_DIGITS * (largest >= 10**15), as_integers(
            column
        )
    text = column.text()
    first = as_doubles(text.slice(0, min(text.size, 16))).seen  # which mostly saves reading them twice
    if first & CellKind.other:
        return Needs.TEXT, None
    reading = as_integers(text) if not first & ~(INTEGERS | ABSENT) else None
    reading = as_doubles(text) if reading is None or reading.seen & ~(INTEGERS | ABSENT) else reading
    is_padded, is_rounded = (True, True) if reading.seen & (CellKind.other | CellKind.loose_word) else would_lose(text)
    needs = _needs(reading.seen, is_padded, is_rounded)
    return needs, None if needs.is_text else reading


@cache  # arithmetic on flags is slow, and a wide table asks for every column of every batch
def _needs(seen: int, is_padded: bool, is_rounded: bool) -> Needs:
    needs = Needs.INTEGER * bool(seen & INTEGERS) | Needs.LONG * bool(seen & CellKind.long)
    needs |= Needs.DOUBLE * bool(seen & ~(INTEGERS | ABSENT)) | Needs.GAPS * bool(seen & CellKind.gap)
    return Needs(needs | Needs.TEXT * is_padded | Needs.ALL_DIGITS * is_rounded)


def array_of(reading: ParsedNumbers, kind: Any) -> Any:
    """Empty cells and gaps are null."""
    values = reading.values.astype("f8" if kind == pa.float64() else f"i{kind.byte_width}", copy=False)
    return number_array(values, reading.kinds & ABSENT == 0 if reading.seen & ABSENT else None)
