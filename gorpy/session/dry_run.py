"""Bind a script without running it, to explain it or to learn its columns."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence

from gorpy.errors import GorError, Span
from gorpy.execution.context import Settings, Subquery
from gorpy.execution.tracing import Trace
from gorpy.formats.base.request import STORED_ROWS, WriteRequest
from gorpy.formats.registry import write_table
from gorpy.session.run import Run
from gorpy.storage.cache import CacheEntry


class Unknowable(GorError):
    """What comes next depends on a program or a database."""


class DryRun(Run):
    """A stored result is a table with the right columns and no rows, in a temporary folder."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings._replace(threads=1), trace=Trace(measures=False))
        self.runs_in_turn = True
        self._folder = self._lasting.enter_context(tempfile.TemporaryDirectory())

    def _finish(self, has_succeeded: bool) -> None:
        super()._finish(False)

    def note(self, text: str) -> None:
        if not text.startswith(self._folder):
            super().note(text)

    def stored(self, queries: Sequence[Subquery]) -> list[CacheEntry]:
        if not queries:
            return []
        self.note(f"{len(queries)} tasks, of which this is the first") if len(queries) > 1 else None
        with self.scope():
            stream = self.query(Span.whole(queries[0].text), queries[0].part)
            path = self.result_path(".gorz" if stream.schema.genomic else STORED_ROWS)
            write_table(stream.derive(stream.schema, []), path, path, WriteRequest())
        return [CacheEntry(path, {}, [], [], True)] * len(queries)

    def result_path(self, ending: str) -> str:
        return f"{self._folder}/{os.urandom(8).hex()}{ending}"

    def listing(self, lines: str, ending: str) -> str:
        with tempfile.NamedTemporaryFile("w", suffix=ending, dir=self._folder, delete=False) as file:
            file.write(lines)
        return self.named(file.name)

    def reach_outside(self, word: str, span: Span | None) -> None:
        if not word.lower().endswith((".yml", ".gorq")) and word != "SYSTEM":
            raise Unknowable(f"{word} would have to run to tell its columns, so the rest is not bound.")

    def writes(self) -> bool:
        return False
