"""The types of columns, which are mostly inferred from the rows, and only when a step asks for them."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum


class ColumnType(Enum):
    """How expressions read the cells of a column."""

    INTEGER = "I"
    LONG = "L"
    DOUBLE = "D"
    TEXT = "S"
    GAPS = "gaps"  # would be numeric but for cells NA or .

    @property
    def letter(self) -> str:
        """The letter that COLTYPE shows, and that a .meta file stores."""
        return "S" if self is ColumnType.GAPS else self.value

    def __call__(self) -> ColumnType:
        """Return this type, so that one which is known already serves as its own LazyType."""
        return self


# Types come from the rows, so they are worked out only once rows flow, and only if someone asks.
LazyType = Callable[[], ColumnType]


class Inferred:
    """A LazyType that is worked out once, and remembers why a column is text."""

    def __init__(self, infer: Callable[[], tuple[ColumnType, str]]) -> None:
        self._infer = infer
        self._type: ColumnType | None = None
        self.reason = ""

    def __call__(self) -> ColumnType:
        """Return the type, which is worked out at the first call."""
        if self._type is None:
            self._type, self.reason = self._infer()
        return self._type


class NoRows(Exception):
    """A type was asked for, but no row reached the inference."""
