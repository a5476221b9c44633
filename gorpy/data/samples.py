"""The names of the samples whose genotypes lie side by side in the cells of one column."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple


class SampleList(NamedTuple):
    """The samples of a cell, in the order of its values."""

    names: tuple[str, ...]
    bucket: str = ""  # the bucket of the rows that hold these samples, if they were made bucket by bucket


# Among a column's lists, this stands for the rows of a merged input that does not name its samples.
UNNAMED = SampleList(())


class SampleLists:
    """The lists of samples that a column's cells hold. They are read only when they are called for.

    Most columns have one list. There are several where the rows are of several buckets, or were merged from inputs
    with different samples. There are none if the source turns out to name no samples.
    """

    def __init__(self, read: Callable[[], Iterable[SampleList]]) -> None:
        self._read = read

    @staticmethod
    def of(*lists: SampleList) -> SampleLists:
        """Make one from lists that are at hand."""
        return SampleLists(partial(tuple, lists))

    @staticmethod
    def merged(inputs: Iterable[SampleLists | None]) -> SampleLists | None:
        """Return the lists of a column whose rows come from all these inputs.

        Lists that differ are all kept, so that the step which needs to know whose value is whose can refuse them.
        """
        sources = [*inputs]
        if not any(sources):
            return None

        def read() -> Iterable[SampleList]:
            # The inputs' lists are not cached, so that thousands of equal ones are held only once.
            lists: dict[SampleList, None] = {}
            for source in sources:
                lists |= dict.fromkeys([*(source._read() if source else ())] or [UNNAMED])
            return () if [*lists] == [UNNAMED] else lists

        return SampleLists(read)

    @cached_property
    def lists(self) -> tuple[SampleList, ...]:
        """The different lists."""
        return tuple(dict.fromkeys(self._read()))

    def as_json(self) -> list[dict[str, Any]]:
        """Return the lists as JSON's values, for a side file."""
        return [each._asdict() for each in self.lists]

    @staticmethod
    def from_json(stored: Sequence[dict[str, Any]]) -> SampleLists:
        """Make one from what `as_json` gave."""
        return SampleLists.of(*(SampleList(tuple(each["names"]), each["bucket"]) for each in stored))

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, SampleLists) and {*self.lists} == {*other.lists})

    def __hash__(self) -> int:
        return hash(frozenset(self.lists))

    def __reduce__(self) -> tuple[Any, ...]:
        return SampleLists.of, self.lists
