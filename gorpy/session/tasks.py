"""Run one query into the cache. This is all that a worker ever does, wherever it is."""

from __future__ import annotations

import os
from collections import deque
from typing import NamedTuple

from gorpy.errors import ResourceError, Span
from gorpy.execution.context import Settings, Subquery
from gorpy.execution.stream import Stream
from gorpy.formats.base.request import STORED_ROWS, WriteRequest
from gorpy.formats.registry import write_table
from gorpy.session.run import Run
from gorpy.storage.cache import Cache, CacheEntry


class Task(NamedTuple):
    query: Subquery
    relations: dict[str, str]  # the paths of those that it names
    expanded: str  # the whole script, which says what may be run and fetched
    settings: Settings
    cache: Cache
    key: str
    lease: str | None


def run_task(task: Task) -> CacheEntry:
    query, cache = task.query, task.cache
    if task.lease and not os.path.exists(task.lease):
        problem = f"The script has been stopped, or the worker on {os.uname().nodename} cannot see {cache.folder}."
        raise ResourceError(problem, "A cluster needs a -cachedir that all its machines share.")
    with Run(task.settings, task) as run:
        stream = run.query(Span.whole(query.text), query.part)
        if (path := stream.stored_at) is None:
            path = cache.new_path(task.key, ".gorz" if stream.schema.genomic else STORED_ROWS)
            write_table(_kept(stream, query).in_order(), "the cache", path, WriteRequest(is_scratch=True))
        else:
            deque(stream.tasks(), 0)
    chromosomes = sorted(map(os.fsdecode, run.surveyed or ()))
    entry = CacheEntry(
        path, run.files.seen or {}, run.signature, chromosomes, run.files.is_repeatable, sorted(run.files.written)
    )
    if entry.is_repeatable or entry.signature:
        cache.put(task.key, entry)
    return entry


def _kept(stream: Stream, query: Subquery) -> Stream:
    """Rows at position 0 always pass, as under GOR -p."""
    if (part := query.part) is None or not query.is_filtered or not stream.schema.genomic:
        return stream
    return stream.transform(
        stream.schema, lambda batch: batch.filter(part.holds(batch.loci) | (batch.loci.positions == 0))
    )
