"""The origins of rows, such as "a.gor, line 12". An origin is put into words only for an error."""

from __future__ import annotations

from collections.abc import Callable

from gorpy.data.arrays import Array

Origin = Callable[[int], str]


class PickedOrigin:
    """The origin of rows that another origin knows by these numbers, or offsets."""

    def __init__(self, origin: Origin, numbers: Array) -> None:
        self.origin, self.numbers = origin, numbers

    def __call__(self, row: int) -> str:
        """Say where a row came from."""
        return self.origin(int(self.numbers[row]))


def flatten_origin(origin: Origin) -> Origin:
    """Collapse a chain of picked origins into one, which no longer keeps the numbers of rows that were not picked."""
    while isinstance(origin, PickedOrigin) and isinstance(origin.origin, PickedOrigin):
        origin = PickedOrigin(origin.origin.origin, origin.origin.numbers[origin.numbers])
    return origin
