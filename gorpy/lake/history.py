"""A small file for each statement that has been run, so that any number of processes can add theirs."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime

from gorpy.errors import GorError
from gorpy.lake import store


@dataclass
class StatementRecord:
    """The history's record of one SQL statement or load: when it ran, and how it ended."""

    started: str  # in UTC
    query: str
    state: str = "RUNNING"  # it stays so if the process is killed
    seconds: float = 0.0
    rows: int = 0
    error: str = ""


@contextmanager
def recorded(root: str, query: str) -> Iterator[StatementRecord]:
    """Record a statement in the history when it starts, and again with its outcome when the block is left."""
    now, began = datetime.now(UTC), time.monotonic()
    path = f"{root}/_catalog/history/{now:%Y%m%dT%H%M%S%f}-{os.urandom(4).hex()}.json"
    record = StatementRecord(f"{now:%Y-%m-%d %H:%M:%S}", query)

    def save() -> None:
        with suppress(GorError):  # a lake may be read by those who cannot write in it
            store.write(path, json.dumps(asdict(record)).encode())

    save()
    try:
        yield record
        record.state = "FINISHED"
    except BaseException as error:
        if not isinstance(error, KeyboardInterrupt | GeneratorExit | BrokenPipeError):
            record.error = str(error).partition("\n")[0] or type(error).__name__
        record.state = "FAILED" if record.error else "CANCELLED"
        raise
    finally:
        record.seconds = round(time.monotonic() - began, 3)
        save()


def last_records(root: str, count: int) -> Iterator[StatementRecord]:
    """Yield the last `count` records of the history, oldest first. Damaged ones are skipped."""
    names = store.entries_of(folder := f"{root}/_catalog/history")
    for name in names[max(len(names) - count, 0) :]:
        with suppress(ValueError, TypeError):
            yield StatementRecord(**json.loads(store.read(f"{folder}/{name}") or b""))
