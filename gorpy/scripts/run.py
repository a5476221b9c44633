"""One run of a script."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from types import TracebackType
from typing import Self

from gorpy.commands.binding import bind, starts_with_step
from gorpy.commands.inputs import open_lookup
from gorpy.errors import ParsingError, Place
from gorpy.formats.request import ReadRequest
from gorpy.language.macros import Macros, definition
from gorpy.language.scanning import cut, without_comments
from gorpy.scripts.configuration import read_aliases, read_config, read_genome
from gorpy.streams.context import Settings
from gorpy.streams.genome import Reference
from gorpy.streams.header import Header
from gorpy.streams.ranges import Range
from gorpy.streams.stream import Stream
from gorpy.streams.workers import Workers

# Enough for the deepest nesting and the most steps that a query may have.
RECURSION_LIMIT = 20_000
# Each thread holds a few batches, and beyond this number they would wait for the interpreter's lock.
MOST_THREADS = 8


class Run:
    """The Context of one query. Leaving `with` normally finishes its WRITEs; leaving by an error discards them.

    with Run(settings) as run:
        for batch in run.start("gor a.gor | top 5").batches(): ...
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.started = time.monotonic()
        self.config: Mapping[str, str] = read_config(settings)
        self.genome = read_genome(self)
        self._references: dict[str, Reference] = {}
        self.workers = Workers(settings.threads if settings.threads > 0 else min(_cores(), MOST_THREADS))
        self.resources = ExitStack()
        self.text = self.expanded = ""
        self.open_files = 0
        self._finishers: list[Callable[[], object]] = []
        sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_LIMIT))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        with self.resources:
            try:
                for finish in self._finishers if error is None else ():
                    finish()
            finally:
                self.workers.close()

    def start(self, script: str, piped: Callable[[], Stream] | None = None) -> Stream:
        """Bind a script. If it starts with a step, `piped` gives that step's input."""
        self.text = script
        plain = without_comments(script)
        overridden = {found[0].lower() for each in cut(Place.whole(plain), ";") if (found := definition(each))}
        aliases = {name: text for name, text in read_aliases(self.settings).items() if name not in overridden}
        query = self._main_query(Place.whole(without_comments(Macros(aliases).expand(plain))), aliases)
        self.expanded = query.query
        return bind(self, query, stream=piped() if piped and starts_with_step(query) else None)

    def pipe(self, name: str, descriptor: int, genomic: bool) -> tuple[Stream, bool]:
        """The table that comes through a pipe, and whether its header started with #."""
        from gorpy.formats.text.reader import open_pipe

        return open_pipe(self, name, descriptor, ReadRequest(genomic, first_line_is_header=True))

    def _main_query(self, script: Place, aliases: dict[str, str]) -> Place:
        """The last statement that is not a DEF, with the DEFs applied."""
        statements = cut(script, ";")
        definitions = dict(filter(None, map(definition, statements)))
        queries = [statement for statement in statements if not definition(statement)]
        if not queries:
            raise ParsingError("There is no query.", "Try: gor FILE | top 10")
        for statement in queries:
            if (word := cut(statement, " ")[0]).text.upper() in ("CREATE", "INCLUDE"):
                raise ParsingError(f"This version of gorpy has no {word.text.upper()}.", "Use a nested query.", word)
        return Place.whole(Macros(aliases | definitions).expand(queries[-1].text)) if definitions else queries[-1]

    # The Context

    def path(self, name: str) -> str:
        return os.path.join(self.settings.root, name)

    def reference(self, name: str) -> Reference:
        from gorpy.formats.reference import open_reference

        if name not in self._references:
            self._references[name] = open_reference(name, self.path(name))
        return self._references[name]

    def lookup(self, word: Place) -> Stream:
        return open_lookup(self, word)

    def query(self, place: Place, within: Range | None = None) -> Stream:
        stream = bind(self, self._main_query(place, {}), within)
        header = stream.header
        return stream.relabel(Header(header.names, header.genomic, None, header.notes))

    @contextmanager
    def scope(self, in_threads: bool = False) -> Iterator[None]:
        outer = self.resources, self._finishers, self.open_files, self.workers
        # It has workers of its own, so that nothing is still being read ahead when its files are closed.
        self.resources, self._finishers, self.workers = (
            ExitStack(),
            [],
            Workers(self.workers.count if in_threads else 1),
        )
        try:
            with self:
                yield
        finally:
            self.resources, self._finishers, self.open_files, self.workers = outer

    def before_finish(self, call: Callable[[], object]) -> None:
        self._finishers.append(call)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
