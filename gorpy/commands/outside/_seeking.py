"""Seeking in a program that takes a range, on the right of a join. Without a range it may print only its header."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial

from gorpy.data.batch import Batch
from gorpy.errors import DataError, excerpt
from gorpy.execution.seeker import Seeker
from gorpy.execution.stream import Stream, Task
from gorpy.genome.ranges import Range, Regions
from gorpy.genome.renaming import renamed


class PerChromosomeSeeker(Seeker):
    """A seeker that runs a program once for each chromosome, if its run without a range gives no rows.

    The chromosomes are those that the join or the build names. The program gets whole chromosomes, since nothing says
    how it treats a segment that starts before a range.
    """

    def __init__(self, whole: Stream, chromosomes: Iterable[bytes], run: Callable[[Range], Iterable[Task]]) -> None:
        self._run, self._batches = run, whole.batches()
        self._waiting = set(chromosomes)
        self._done: set[bytes] = set()
        self._first: bytes | None = None  # of the last hint
        self._reached = b""

    @cached_property
    def _start(self) -> Batch | None:
        return next(self._batches, None)

    def verify(self) -> bool:
        """Say whether the run without a range gave no rows, so that chromosomes will be asked for in order."""
        return self._start is None

    def has(self, chromosome: bytes) -> bool:
        """Say whether the program has been run for a chromosome, so that it can come under no other name."""
        return chromosome in self._done

    def advance(self, regions: Regions) -> None:
        """Note the chromosomes that the join needs, refusing one that has already been passed over."""
        names = [name for name, _, _ in regions.chromosomes]
        for name in names:
            if name <= self._reached and name not in self._done:
                cure = (
                    "Join to the program itself, with no step after it, and give a -config that lists the chromosome."
                )
                raise DataError(f"The program can no longer be run for {excerpt(name)}.", cure)
        self._waiting |= set(names) - self._done
        self._first = names[0]

    def tasks(self) -> Iterator[Batch | Task]:
        """Yield the rows of the run without a range or, if it has none, those of a run for each chromosome."""
        if self._start:
            yield self._start
            yield from self._batches
        while self._first is not None and self._waiting and self._start is None:
            self._waiting.remove(name := min(self._waiting))
            if name >= self._first:
                self._done.add(name)
                self._reached = name
                yield from (partial(_named, name, task) for task in self._run(Range(name)))
        self._reached = b"\xff"


def _named(chromosome: bytes, task: Task) -> Batch:
    """Run a task, and spell its rows' chromosome as it was asked for."""
    batch = task()
    return renamed(batch, lambda _: chromosome) if batch.size else batch
