"""Get the stored results of queries: from the cache if they still hold, and else from the executor."""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cache
from hashlib import sha256
from threading import Lock
from typing import TYPE_CHECKING

from gorpy.commands.scripting.signature import signature_value
from gorpy.cores import usable_cores
from gorpy.errors import GorError, Span, excerpt
from gorpy.execution.context import Settings, Subquery
from gorpy.language.scanning import QUOTED, as_bytes
from gorpy.language.statements import relations_in, with_relations
from gorpy.session.run import MAX_THREADS, Run
from gorpy.session.tasks import Task, run_task
from gorpy.storage.cache import Cache, CacheEntry
from gorpy.storage.files import version_of
from gorpy.storage.output import new_file
from gorpy.storage.paths import absolute
from gorpy.storage.places import RESULTS, cache_folder
from gorpy.version import __version__

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

    from gorpy.execution.tracing import Trace

# How long the tasks get to remove their unfinished files: after an error, and when the user is waiting for the end.
STOPPING_SECONDS, INTERRUPTED_SECONDS = 2, 0.2


class Results:
    """Of one script; any thread may ask. Within a task, further queries are run in turn, under the script's lease."""

    def __init__(self, settings: Settings, task: Task | None, trace: Trace | None) -> None:
        self._counts = trace.tasks if trace else [0, 0]
        self._frames: dict[str, str] = {}
        self._settings = settings._replace(root=absolute(settings.root))
        self._workers = settings.threads if settings.threads > 0 else usable_cores()
        self._is_nested, self._stack, self._leasing = task is not None, ExitStack(), ExitStack()
        self._cache = task.cache if task else Cache(cache_folder(settings.root, settings.cache, RESULTS))
        self.folder = self._cache.folder
        self._lease = task.lease if task else self._leasing.enter_context(self._cache.lease())
        self._executor: Executor | None = None
        self._running: set[Future[CacheEntry]] = set()
        self._lock, self._is_stopped, self._has_grown = Lock(), False, False

    def stop(self) -> None:
        with self._lock:
            self._is_stopped = True
        self._leasing.close()
        if self._executor:
            from concurrent.futures import wait

            patience = INTERRUPTED_SECONDS if isinstance(sys.exception(), KeyboardInterrupt) else STOPPING_SECONDS
            wait([future for future in list(self._running) if not future.cancel()], patience)
            self._running.clear()
        self._stack.close()

    def close(self) -> None:
        self.stop()
        is_interrupted = isinstance(sys.exception(), KeyboardInterrupt)
        if self._has_grown and not is_interrupted and not self._is_nested and self._settings.cache_bytes is not None:
            self._cache.tidy(self._settings.cache_bytes)

    def entries(self, run: Run, queries: Sequence[Subquery]) -> list[CacheEntry]:
        tasks, version = [self._task(run, query) for query in queries], cache(version_of)
        found = {task.key: self._reusable(run, task.key, version) for task in tasks}
        missing = list({task.key: task for task in tasks if found[task.key] is None}.values())
        self._has_grown |= bool(missing)
        entries = {key: entry for key, entry in found.items() if entry}
        made = map(run_task, missing) if self._is_nested or not missing else self._executed(missing)
        entries |= zip((task.key for task in missing), made, strict=True)
        return [entries[task.key] for task in tasks]

    def listing(self, lines: str, ending: str) -> str:
        """The path of a dictionary with these lines. It is the same each time, so that what reads it is reused too."""
        key = _key(lines, ending)
        if entry := self._cache.get(key):
            return entry.path
        path = self._cache.new_path(key, ending)
        with new_file("the cache", path, is_scratch=True) as file:
            file.write(as_bytes(lines))
        self._cache.put(key, CacheEntry(path, {}, [], [], True))
        return path

    def _count(self, _: object) -> None:
        self._counts[0] += 1

    def _stored_frame(self, run: Run, path: str) -> str:
        """A task may run elsewhere, so it gets a table in memory as a file. No entry names that, so it is removed."""
        import pyarrow as pa

        with self._lock:
            if path not in self._frames:
                stored, table = self._cache.new_path(_key(path), ".frame"), run.frames[path].unify_dictionaries()
                with (
                    new_file("the cache", stored, is_scratch=True) as file,
                    pa.ipc.new_file(file, table.schema) as writer,
                ):
                    writer.write_table(table)
                self._frames[path] = stored
        return self._frames[path]

    def _task(self, run: Run, query: Subquery) -> Task:
        relations = {name: run.relations[name] for name in relations_in(query.text) if name in run.relations}
        relations |= {name: self._stored_frame(run, path) for name, path in relations.items() if path in run.frames}
        text = with_relations(Span.whole(query.text), {name: f"[{path}]" for name, path in relations.items()}).text
        text = re.sub(rf"({QUOTED})|\s+", lambda found: found[1] or " ", text).strip()
        settings = self._settings._replace(is_from_data=run.settings.is_from_data)
        surroundings = (settings.root, settings.config, settings.reference, time.tzname, time.timezone, __version__)
        key = _key(query._replace(text=text), surroundings)
        return Task(query, relations, run.expanded, settings, self._cache, key, self._lease)

    def _reusable(self, run: Run, key: str, version: Callable[[str], str]) -> CacheEntry | None:
        entry = self._cache.get(key) if self._settings.reuses_results else None
        if entry is None or any(version(path) != known for path, known in entry.inputs.items()):
            return None
        is_signed_alike = not entry.signature or signature_value(run, *entry.signature[:2]) == entry.signature[2]
        return entry if is_signed_alike else None

    def _executed(self, tasks: list[Task]) -> list[CacheEntry]:
        from concurrent.futures import FIRST_EXCEPTION, wait

        from gorpy.session.executors import open_executor

        cluster = self._settings.cluster
        with self._lock:
            if self._is_stopped:
                raise GorError("The script has been stopped.")
            self._executor = self._executor or self._stack.enter_context(open_executor(cluster, self._workers))
            share = 1 if cluster else self._workers // (len(self._running) + len(tasks))
            settings = tasks[0].settings._replace(threads=min(max(share, 1), MAX_THREADS))
            futures = [self._executor.submit(run_task, task._replace(settings=settings)) for task in tasks]
            self._running.update(futures)
            self._counts[1] += len(futures)
        for future in futures:
            future.add_done_callback(self._count)
        done, _ = wait(futures, return_when=FIRST_EXCEPTION)
        self._running -= done
        for future, task in zip(futures, tasks, strict=True):
            if future in done and future.cancelled():
                raise GorError("The script has been stopped, or the cluster has gone away.")
            if future in done and (error := future.exception()):
                raise _blamed(error, task.query)
        return [future.result() for future in futures]


def _key(*facts: object) -> str:
    return sha256(ascii(facts).encode()).hexdigest()[:32]


def _blamed(error: BaseException, query: Subquery) -> BaseException:
    from gorpy.session.executors import explained

    error = explained(error)
    if isinstance(error, GorError) and query.part:
        error.step = ", ".join(filter(None, [f"the part on {excerpt(os.fsdecode(query.part.chromosome))}", error.step]))
    return error
