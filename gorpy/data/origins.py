"""Where a row came from, such as "a.gor, line 12". That is worked out only for an error."""

from __future__ import annotations

from collections.abc import Callable

from gorpy.data.arrays import Array

Origin = Callable[[int], str]


class Picked:
    """The origin of rows that another origin knows by these numbers, or offsets."""

    def __init__(self, origin: Origin, numbers: Array) -> None:
        self.origin, self.numbers = origin, numbers

    def __call__(self, row: int) -> str:
        return self.origin(int(self.numbers[row]))


def lean(origin: Origin) -> Origin:
    """The same, without the numbers of the rows that were not picked."""
    while isinstance(origin, Picked) and isinstance(origin.origin, Picked):
        origin = Picked(origin.origin.origin, origin.origin.numbers[origin.numbers])
    return origin
