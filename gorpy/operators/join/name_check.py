"""Notice when the two sides of a join name their chromosomes differently."""

from __future__ import annotations

from gorpy.errors import DataError, excerpt
from gorpy.execution.stream import Stream
from gorpy.genome.names import other_spellings


class NameCheck:
    """A check for two sides of a join that share no chromosome only because one lacks the prefix chr."""

    def __init__(self, left: Stream, right: Stream) -> None:
        self._seekers = left.seeker, right.seeker
        self.left: set[bytes] = set()

    def see_left(self, names: list[bytes]) -> None:
        """Note a left batch's chromosomes. At the first batch, check the names that the two files list, if they do."""
        left, right = self._seekers
        if not self.left and not right.has(names[0]):  # files can tell before any row is given
            self._check(left.chromosomes() or set(), right.chromosomes() or set())
        self.left.update(names)

    def finish(self, right_names: set[bytes]) -> None:
        """Check the names once both sides have been read, given the chromosomes that were seen on the right."""
        if self.left.isdisjoint(right_names):  # the right side may have been skipped through
            self._check(self.left, self._seekers[1].chromosomes() or right_names)

    @staticmethod
    def _check(left: set[bytes], right: set[bytes]) -> None:
        if not left.isdisjoint(right):
            return
        for name in sorted(left):
            for other in other_spellings(name) & right:
                raise DataError(
                    "The two sides share no chromosome, because only one has the prefix chr: "
                    f"{excerpt(name)} on the left is {excerpt(other)} on the right.",
                    "Read one side with -chr add or -chr strip, as in <(gor -chr add FILE).",
                )
