"""The threads of a query."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from gorpy.errors import GorError

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

T = TypeVar("T")

# A query that ends within this many batches starts no thread, and reads nothing that it does not need.
CALLS_BEFORE_THREADS = 3


class Workers:
    """Runs calls ahead of whoever wants their results. A call is finite, and never waits for another."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._started = 0

    @cached_property
    def _pool(self) -> ThreadPoolExecutor:
        from concurrent.futures import ThreadPoolExecutor

        return ThreadPoolExecutor(self.count, "gorpy")

    def start(self, call: Callable[[], T]) -> Callable[[], T]:
        """Begin a call. Gives a function that waits for its result, or makes the call itself if no thread has begun."""
        self._started += 1
        if self.count == 1 or self._started <= CALLS_BEFORE_THREADS:
            return call
        future = self._pool.submit(call)
        return lambda: call() if future.cancel() else future.result()

    def run(self, calls: Iterable[Callable[[], T]]) -> Iterator[T]:
        """The calls' results, in order. An error in producing the calls comes after the results before it."""
        calls = iter(calls)
        for call in islice(calls, CALLS_BEFORE_THREADS if self.count > 1 else None):
            yield call()
        pending: deque[Future[T]] = deque()
        failure = None
        while True:
            try:
                call = next(calls)
            except StopIteration:
                break
            except GorError as error:
                failure = error
                break
            pending.append(self._pool.submit(call))
            while pending and (len(pending) > 2 * self.count or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
        if failure:
            raise failure

    def close(self) -> None:
        if "_pool" in vars(self):
            self._pool.shutdown(cancel_futures=True)
