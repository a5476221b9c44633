"""What a stream can say of its order and chromosomes without being read, and how to make it skip."""

from __future__ import annotations

from collections.abc import Sequence

from gorpy.genome.ranges import Ends, Range, Regions


class Seeker:
    """The cautious answers, for a stream that can only be read through."""

    def verify(self) -> bool:
        """Whether the rows are certainly in genomic order. Finding out may take a pass over a file."""
        return False

    def advance(self, regions: Regions) -> None:
        """A hint, after `verify`: of the rows not yet read, only these are needed. It changes nothing but speed."""

    def widen(self) -> Range | None:
        """Before any row is read: if these are the reads that start in a range, make them all that overlap it.

        Gives that range. Unlike a hint this changes the rows, so only steps that go row by row pass it on.
        """
        return None

    def chromosomes(self) -> set[bytes] | None:
        """At least the chromosomes that have rows; None if they are unknown."""
        return None

    def has(self, chromosome: bytes) -> bool:
        return chromosome in (self.chromosomes() or ())


class SortedSeeker(Seeker):
    """For rows that are made in order."""

    def verify(self) -> bool:
        return True


class KnownSeeker(Seeker):
    """For rows whose chromosomes are known."""

    def __init__(self, names: set[bytes], is_ordered: bool = True) -> None:
        self._names, self._is_ordered = names, is_ordered

    def verify(self) -> bool:
        return self._is_ordered

    def chromosomes(self) -> set[bytes]:
        return self._names


class PassThroughSeeker(Seeker):
    """The seekers of inputs whose rows come out in their order, with their first `kept` columns unchanged."""

    def __init__(self, inputs: Sequence[Seeker], kept: int, skippable: bool = True) -> None:
        self.inputs, self.kept, self.skippable = inputs, kept, skippable

    def verify(self) -> bool:
        return self.kept >= 2 and all(seeker.verify() for seeker in self.inputs)

    def advance(self, regions: Regions) -> None:
        if regions.ends is Ends.THIRD_COLUMN and self.kept < 3:
            regions = regions._replace(ends=Ends.UNKNOWN)
        for seeker in self.inputs if self.skippable and self.kept >= 2 else ():
            seeker.advance(regions)

    def widen(self) -> Range | None:
        ranges = [seeker.widen() for seeker in self.inputs] if self.skippable and self.kept >= 2 else []
        return next(filter(None, ranges), None)

    def chromosomes(self) -> set[bytes] | None:
        names: set[bytes] = set()
        for seeker in self.inputs:
            more = seeker.chromosomes() if self.kept else None
            if more is None:
                return None
            names |= more
        return names

    def has(self, chromosome: bytes) -> bool:
        return self.kept > 0 and any(seeker.has(chromosome) for seeker in self.inputs)
