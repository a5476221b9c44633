"""Put small batches together, for work that costs much for each batch."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeVar

from gorpy.data.batch import Batch
from gorpy.data.parts import Numbers
from gorpy.execution.stream import Stream

T = TypeVar("T")


def coalesce(stream: Stream, work: Callable[[Batch], T], min_bytes: int) -> Iterator[T]:
    """Yield what `work` makes of the rows, as `Stream.each` does, but join small batches up to `min_bytes` first.

    A batch that is large enough is worked on in the thread that made it.
    """

    def work_if_full(batch: Batch) -> tuple[Batch, int] | list[T]:
        batch = (batch.located() if stream.schema.genomic else batch).fitted()
        size = sum(8 * batch.size if isinstance(part, Numbers) else part.text().byte_count() for part in batch.parts)
        return [work(batch)] if size >= min_bytes else (batch, size)

    held: list[Batch] = []
    size = 0
    for result in stream.each(work_if_full):
        if isinstance(result, tuple):
            small = result[0].to_hold(len(held))
            # Putting batches together loses their origins anyway, and that of a merge keeps its inputs' offsets.
            held.append(Batch(small.size, small.parts) if held else small)
            size += result[1]
        if held and (size >= min_bytes or isinstance(result, list)):
            yield work(Batch.concat(held))
            held, size = [], 0
        if isinstance(result, list):
            yield from result
    if held:
        yield work(Batch.concat(held))
