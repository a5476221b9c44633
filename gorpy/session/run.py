"""One run of a script."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from gorpy.commands.binding import bind, starts_with_step
from gorpy.commands.inputs import file_of, open_lookup
from gorpy.cores import usable_cores
from gorpy.data.schema import Schema
from gorpy.errors import UNVEIL, DataError, GorError, ParsingError, Span, suggestion
from gorpy.execution.context import Settings, Subquery
from gorpy.execution.stream import Stream
from gorpy.execution.workers import Workers
from gorpy.formats.base.request import ReadRequest
from gorpy.genome.build import Reference
from gorpy.genome.ranges import Range
from gorpy.language.macros import Macros, definition
from gorpy.language.recursion import stack_room_for
from gorpy.language.scanning import cut, without_comments
from gorpy.language.statements import Script, read_script
from gorpy.session.configuration import read_aliases, read_config, read_genome
from gorpy.storage.files import Files
from gorpy.storage.paths import absolute, joined, sites_in

if TYPE_CHECKING:
    from gorpy.execution.tracing import Trace
    from gorpy.session.results import Results
    from gorpy.session.tasks import Task
    from gorpy.storage.cache import CacheEntry

# Each thread holds a few batches, and beyond this number they would wait for the interpreter's lock.
MAX_THREADS = 8
LEASE_CHECK_SECONDS = 0.1


class Run:
    """The Context of one query. Leaving `with` normally finishes its WRITEs; leaving by an error discards them.

    with Run(settings) as run:
        for batch in run.start("gor a.gor | top 5").batches(): ...
    """

    def __init__(self, settings: Settings, task: Task | None = None, trace: Trace | None = None) -> None:
        self.trace, self.runs_in_turn = trace, task is not None  # of its CREATEs
        self.frames: dict[str, Any] = {}
        self.settings, self._task, self.is_task = settings, task, task is not None
        self.started = self._checked = time.monotonic()
        self.text, self.expanded = (task.query.text, task.expanded) if task else ("", "")
        self.relations: dict[str, str] = dict(task.relations) if task else {}
        self.surveyed: set[bytes] | None = set() if task and task.query.surveys else None
        self.signature: list[str] = []
        self.resources, self._lasting = ExitStack(), ExitStack()
        self.files = Files(self._may_reach, self._lasting)
        self.files.seen, self.files.cache = ({}, task.cache.folder) if task else (None, "")
        self.config: Mapping[str, str] = read_config(self)
        self.genome = read_genome(self)
        threads = settings.threads if settings.threads > 0 else min(usable_cores(), MAX_THREADS)
        self.workers = Workers(threads, self._check_lease)
        self.workers.wrap = trace.owned if trace else self.workers.wrap
        self.open_files = 0
        self._references: dict[str, Reference] = {}
        self._results: Results | None = None
        self._finishers: list[Callable[[], object]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        with self._lasting:
            self._finish(error is None)
            if error is None or isinstance(error, DataError):  # a file that changed would only seem damaged
                self.files.check_unchanged()

    def start(
        self, script: str, piped: Callable[[], Stream] | None = None, spare: Mapping[str, str] | None = None
    ) -> Stream:
        """Bind a script. If it starts with a step, `piped` gives its input. `spare` CREATEs run only if needed."""
        query = self._up_to_query(self.read(script, spare))
        return self._bind(query, stream=piped() if piped and starts_with_step(query) else None)

    def prepare(self, script: str) -> Span:
        """Run a script's CREATEs and the earlier queries that write, and give its last query."""
        return self._up_to_query(self.read(script))

    def read(self, text: str, spare: Mapping[str, str] | None = None) -> Script:
        """A script's statements, with its aliases, DEFs and INCLUDEs put in."""
        self.text = text
        added = "".join(f"create {name[1:-1]} = {query};" for name, query in (spare or {}).items())
        script = read_script(*self._expand(added + text), self._included)
        if spare:
            own = read_script(*self._expand(text), self._included).creates
            script = script.without_unread(spare.keys() - own.keys())
        statements = [*script.creates.values(), *(each.query for each in script.earlier), script.query]
        self.expanded = " ".join(each.text for each in statements)
        return script

    def add_frames(self, frames: Mapping[str, Any]) -> None:
        """Arrow tables, by the names of their relations."""
        for name, table in frames.items():
            self.relations[name] = f"/{os.urandom(16).hex()}.frame"
            self.frames[self.relations[name]] = table

    def abandon(self) -> None:
        """Its WRITEs are not to happen."""
        self._finishers.clear()

    def pipe(self, name: str, descriptor: int, genomic: bool) -> tuple[Stream, bool]:
        """The table that comes through a pipe, and whether its header started with #."""
        from gorpy.formats.text.reader import open_pipe

        return open_pipe(self, name, partial(os.read, descriptor), ReadRequest(genomic, first_line_is_header=True))

    @property
    def results(self) -> Results:
        from gorpy.session.results import Results

        if self._results is None:
            self._results = Results(self.settings, self._task, self.trace)
            self._lasting.callback(self._results.close)
        return self._results

    @contextmanager
    def beside(self) -> Iterator[Run]:
        """A Context of the same script, for another thread."""
        if self.runs_in_turn:
            with self.scope(in_threads=True):
                yield self
            return
        with Run(self.settings, self._task) as other:
            other.text, other.expanded, other.relations = self.text, self.expanded, dict(self.relations)
            other._results, other.frames = self.results, self.frames
            yield other

    def _bind(self, query: Span, within: Range | None = None, stream: Stream | None = None) -> Stream:
        self.resources.enter_context(stack_room_for(query.text))
        return bind(self, query, within, stream)

    def _expand(self, script: str) -> tuple[Span, dict[str, str]]:
        """Gives the aliases too, but for those that a DEF overrides."""
        plain = without_comments(script)
        overridden = {found[0].lower() for each in cut(Span.whole(plain), ";") if (found := definition(each))}
        aliases = {name: text for name, text in read_aliases(self).items() if name not in overridden}
        text = without_comments(Macros(aliases).expand(plain))
        self.expanded += " " + text
        return Span.whole(text), aliases

    def _up_to_query(self, script: Script) -> Span:
        """Run all of a script but its last query, and give that."""
        if not script.creates and not script.earlier:
            return script.query
        from gorpy.session.creates import run_statements

        # A nested script's names are its own. Each becomes one word.
        names = {name: f"{name[:-1]}~{len(self.relations)}]" for name in script.creates if name in self.relations}
        script = script.renamed(names)
        run_statements(self, script)
        return script.query

    def _included(self, word: Span) -> Span:
        self._allow("INCLUDE", word)
        return self.script("\n".join(self.files.lines(*file_of(self, word))))

    def _may_reach(self, site: str) -> bool:
        settings = self.settings
        named = " ".join(filter(None, [self.expanded, settings.cache, settings.config, settings.reference]))
        return settings.allows_remote or site in sites_in(named.translate(UNVEIL))

    def _check_lease(self) -> None:
        if self._task and self._task.lease and time.monotonic() > self._checked + LEASE_CHECK_SECONDS:
            self._checked = time.monotonic()
            if not os.path.exists(self._task.lease):
                raise GorError("The script has been stopped.")

    def _finish(self, has_succeeded: bool) -> None:
        with self.resources:
            try:
                while self._finishers and has_succeeded:
                    self._finishers.pop()()
            finally:
                self.workers.close()

    # The Context

    def path(self, name: str) -> str:
        if not (name.startswith("[") and name.endswith("]")):
            return joined(self.settings.root, name)
        if name not in self.relations:
            raise ParsingError(f"There is no CREATE of {name}.", suggestion(name, self.relations).strip())
        return self.relations[name]

    def note(self, text: str) -> None:
        if self.trace:
            self.trace.note(text)

    def writes(self) -> bool:
        return True

    def is_relation(self, name: str) -> bool:
        return name in self.relations

    def named(self, path: str) -> str:
        name = f"[parts~{len(self.relations)}]"
        self.relations[name] = absolute(path)
        return name

    def reference(self, name: str) -> Reference:
        from gorpy.formats.fasta.reference import open_reference

        if name not in self._references:
            self._references[name] = open_reference(self.files, name, self.path(name))
        return self._references[name]

    def lookup(self, word: Span) -> Stream:
        return open_lookup(self, word)

    def query(self, span: Span, within: Range | None = None) -> Stream:
        inner = self._bind(self._up_to_query(read_script(span, {}, self._included)), within)
        stream = inner.relabel(Schema(inner.schema.names, inner.schema.genomic, None, inner.schema.notes))
        stream.stored_at = inner.stored_at
        return stream

    def script(self, text: str) -> Span:
        return self._expand(text)[0]

    def stored(self, queries: Sequence[Subquery]) -> list[CacheEntry]:
        entries = self.results.entries(self, queries)
        for entry in entries:
            self.files.note(entry.inputs)
            self.files.is_repeatable &= entry.is_repeatable and not entry.signature
        return entries

    def stop_tasks(self) -> None:
        self.results.stop()

    def result_path(self, ending: str) -> str:
        assert self._task
        return self._task.cache.new_path(self._task.key, ending)

    def listing(self, lines: str, ending: str) -> str:
        return self.named(self.results.listing(lines, ending))

    def _allow(self, word: str, span: Span | None) -> None:
        """Refuse a report, an INCLUDE or a program's name that only a cell has brought into the query."""
        if word.lower() not in self.expanded.lower():
            raise ParsingError(f"{word} may be used only where the query itself names it.", "", span)

    def reach_outside(self, word: str, span: Span | None) -> None:
        self._allow(word, span)
        self.files.is_repeatable = False

    def check_own_text(self, word: str, span: Span | None) -> None:
        if self.settings.is_from_data:
            problem = f"{word} cannot be used in a query that is made from the data."
            raise ParsingError(problem, "Give EVAL the query in quotes, or use PARALLEL.", span)

    @contextmanager
    def from_data(self) -> Iterator[None]:
        outer, self.settings = self.settings, self.settings._replace(is_from_data=True)
        try:
            yield
        finally:
            self.settings = outer

    @contextmanager
    def branch(self) -> Iterator[list[Callable[[], object]]]:
        outer, self._finishers = self._finishers, []
        try:
            yield self._finishers
        finally:
            self._finishers = outer

    @contextmanager
    def scope(self, in_threads: bool = False) -> Iterator[None]:
        outer = self.resources, self._finishers, self.open_files, self.workers
        # It has workers of its own, so that nothing is still being read ahead when its files are closed.
        self.workers = Workers(self.workers.count if in_threads else 1, self._check_lease)
        self.resources, self._finishers, has_succeeded = ExitStack(), [], False
        try:
            try:
                yield
                has_succeeded = True
            finally:
                self._finish(has_succeeded)
        finally:
            self.resources, self._finishers, self.open_files, self.workers = outer

    def before_finish(self, call: Callable[[], object]) -> None:
        self._finishers.append(call)
