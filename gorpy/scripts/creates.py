"""Run a script's CREATEs, each after those that it reads, and independent ones at the same time."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import nullcontext
from itertools import pairwise
from typing import TYPE_CHECKING

from gorpy.commands.binding import runs_in_parts
from gorpy.errors import GorError, Place
from gorpy.language.statements import in_order
from gorpy.storage.paths import absolute
from gorpy.streams.context import Subquery

if TYPE_CHECKING:
    from gorpy.scripts.run import Run

MOST_AT_ONCE = 256  # of the threads here, which only wait for the executor


def run_creates(run: Run, creates: Mapping[str, Place]) -> None:
    """Their paths go into the run's relations."""
    needs = in_order(creates)
    names = list(needs)
    if run.runs_in_turn or all(before in needs[name] for before, name in pairwise(names)):
        for name in names:
            _create(run, name, creates[name])
        return

    from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait

    def create(name: str, awaited: list[Future[None]]) -> None:
        if not any(future.exception() for future in awaited):
            _create(run, name, creates[name])

    futures: dict[str, Future[None]] = {}
    threads = ThreadPoolExecutor(MOST_AT_ONCE)
    _ = run.results
    try:
        for name in names:
            futures[name] = threads.submit(create, name, [futures[each] for each in needs[name]])
        done, _ = wait(futures.values(), return_when=FIRST_EXCEPTION)
        for future in futures.values():
            future.result() if future in done else None
    except BaseException:
        run.results.stop()
        raise
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def _create(run: Run, name: str, query: Place) -> None:
    try:
        with run.trace.binding(f"create {name[1:-1]}", None) if run.trace else nullcontext(), run.beside() as own:
            # A parallel query hands out its own tasks.
            path = own.query(query).stored_at if runs_in_parts(query) else own.stored([Subquery(query.text)])[0].path
        assert path
        run.relations[name] = absolute(path)
    except GorError as error:
        error.step = ", ".join(filter(None, [f"CREATE {name[1:-1]}", error.step]))
        raise
