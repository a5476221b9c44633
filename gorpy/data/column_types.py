"""The types of columns, which are mostly inferred from the rows, and only when a step asks for them."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum


class ColumnType(Enum):
    """The type as which expressions read the cells of a column."""

    INTEGER = "I"
    LONG = "L"
    DOUBLE = "D"
    TEXT = "S"
    GAPS = "gaps"  # would be numeric but for cells NA or .
    # Stored as text by Parquet or a database. Numbers are stored so too, for the sake of NA or of 1e-400, so before an
    # expression reads such a column it becomes GAPS if its cells allow, and else TEXT.
    STRING = "string"

    @property
    def letter(self) -> str:
        """The letter that COLTYPE shows, and that a .meta file stores."""
        return "S" if self in (ColumnType.GAPS, ColumnType.STRING) else self.value

    def __call__(self) -> ColumnType:
        """Return this type, so that one which is known already serves as its own LazyType."""
        return self


# Types come from the rows, so they are worked out only once rows flow, and only if someone asks.
LazyType = Callable[[], ColumnType]


class Inferred:
    """A LazyType that is worked out once, and remembers why a column is text. It may refine a `declared` type."""

    def __init__(self, infer: Callable[[], tuple[ColumnType, str]], declared: ColumnType | None = None) -> None:
        self._infer, self.declared = infer, declared
        self._type: ColumnType | None = None
        self.reason = ""

    def __call__(self) -> ColumnType:
        """Return the type, which is worked out at the first call."""
        if self._type is None:
            self._type, self.reason = self._infer()
        return self._type


class NoRows(Exception):
    """A type was asked for, but no row reached the inference."""
