"""Hold batches in memory until a step can use them."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from gorpy.data.batch import Batch

FEW_HELD = 8  # so many batches may keep whatever memory they like, since copying them would cost more than it saves


class BatchBuffer:
    """A queue of batches whose memory stays in proportion to their rows. Every step that holds batches uses one.

    Rows that a filter has picked keep alive the whole buffer that they were read with. So once a few batches are held,
    further ones are compacted as they come. `rows` is the number of rows held. One thread at a time may use it.
    """

    def __init__(self, batches: Iterable[Batch] = ()) -> None:
        self.rows = 0
        self._batches: deque[Batch] = deque()
        self._totals: dict[Callable[[Batch], int], tuple[int, int]] = {}  # the batches measured so far, and their sum
        for batch in batches:
            self.add(batch)

    def __len__(self) -> int:
        return len(self._batches)

    def __iter__(self) -> Iterator[Batch]:
        return iter(self._batches)

    def add(self, batch: Batch) -> Batch:
        """Hold a batch after the others, and return it in the form in which it is held."""
        if len(self._batches) >= FEW_HELD:
            batch = batch.compact()
        self._batches.append(batch)
        self.rows += batch.size
        return batch

    def byte_count(self) -> int:
        """Return about how many bytes the rows would take as text."""
        return self._total(Batch.byte_count)

    def held_bytes(self) -> int:
        """Return about how many bytes the rows take in the form in which they are stored."""
        return self._total(Batch.held_bytes)

    def drain(self) -> Iterator[Batch]:
        """Give back the batches in order, letting go of each. Those added meanwhile are given too."""
        while self._batches:
            self._totals.clear()
            self.rows -= self._batches[0].size
            yield self._batches.popleft()

    def drain_joined(self) -> Batch:
        """Give back all the rows as one batch, and leave the buffer empty. It must hold at least one batch."""
        return Batch.concat(list(self.drain()))

    def _total(self, measure: Callable[[Batch], int]) -> int:
        """Sum a measure over the batches. Each is measured once, and only if a step asks, since that reads its rows."""
        count, total = self._totals.get(measure, (0, 0))
        total += sum(map(measure, islice(reversed(self._batches), len(self._batches) - count)))
        self._totals[measure] = len(self._batches), total
        return total
