"""Find the columns in which it matters how a blank reads, and those that have one."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from gorpy.data.batch import Batch
from gorpy.data.column_types import ColumnType
from gorpy.data.columns import Blank
from gorpy.data.parts import Numbers, Part
from gorpy.data.schema import Schema
from gorpy.kernels.text.cells import Text
from gorpy.kernels.text.substrings import trim

FEW_COLUMNS = 64  # are looked at one by one, which leaves the others undecoded


def gap_columns(schema: Schema, among: Iterable[int]) -> list[int]:
    """Return those of some columns whose blanks may be gaps, and which may be read as integers."""
    return [
        number
        for number in among
        if (column := schema.columns[number]).blank is not Blank.ZERO
        and (not column.is_declared or column.declared_type in (None, ColumnType.INTEGER, ColumnType.LONG))
    ]


def blank_columns(batch: Batch, among: Sequence[int]) -> list[int]:
    """Return those of some columns that have a cell which is empty, or holds only spaces."""
    batch = batch.without_ragged()
    if not batch.size:
        return []
    if len(among) <= FEW_COLUMNS:
        return [column for column in among if _has_blank(batch.column(column))]
    if not may_have_blanks(batch.lines()):
        return []
    least = trim(batch.cells()).lengths().reshape(batch.size, -1).min(axis=0)
    return [column for column in among if not least[column]]


def may_have_blanks(lines: Text) -> bool:
    """Say whether lines have two separators or spaces side by side, as a blank leaves. That is quicker to look for."""
    content = lines.content()
    return bool(min(content[0], np.maximum(content[1:], content[:-1]).min(initial=255)) <= ord(" "))


def _has_blank(column: Part) -> bool:
    return not isinstance(column, Numbers) and not trim(column.text()).lengths().all()
