"""What the lower layers may ask of the query that they are part of. `scripts` provides it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from gorpy.errors import Span
    from gorpy.execution.stream import Stream
    from gorpy.execution.tracing import Trace
    from gorpy.execution.workers import Workers
    from gorpy.genome.build import Genome, Reference
    from gorpy.genome.ranges import Range
    from gorpy.storage.cache import CacheEntry
    from gorpy.storage.files import Files


class Settings(NamedTuple):
    root: str = "."
    config: str | None = None
    aliases: str | None = None
    reference: str | None = None  # in place of the config's buildPath
    cache: str | None = None  # None: a folder in the user's own cache
    cache_bytes: int | None = 10 << 30  # beyond which results are removed; None: none is ever removed
    reuses_results: bool = True
    threads: int = 0  # and tasks at a time. 0: one for each core
    cluster: str | None = None  # the address of a Dask scheduler
    allows_remote: bool = False  # a file may lead to a URL at a site that the query does not name
    log_folder: str | None = None
    request_id: str = ""
    sort_bytes: int = 700 << 20  # the memory that a sort may use before it spills to disk
    is_from_data: bool = False  # the query's text was made from cells
    batch_rows: int = 0  # for tests: cut every batch to this many rows


class Subquery(NamedTuple):
    """A query whose result is stored."""

    text: str
    part: Range | None = None  # of PGOR: its sources are limited to it
    is_filtered: bool = False  # and so are its rows
    surveys: bool = False  # it notes all the chromosomes that its sources have


class Context(Protocol):
    settings: Settings
    workers: Workers
    resources: ExitStack  # closed when the query ends, however it ends
    text: str  # of the whole query, as it was typed
    expanded: str  # and with its aliases put in
    started: float  # by time.monotonic
    open_files: int
    config: Mapping[str, str]
    genome: Genome
    files: Files
    frames: dict[str, Any]  # Arrow tables in memory, by the paths that stand for them
    trace: Trace | None
    surveyed: set[bytes] | None  # if the sources' chromosomes are being noted
    is_task: bool  # the query's result is being stored
    signature: list[str]  # the option, argument and value of its first SIGNATURE

    def path(self, name: str) -> str:
        """Where a file or a [relation] that the query names is."""

    def note(self, text: str) -> None:
        """Say something of the step that is being bound, for -explain."""

    def writes(self) -> bool:
        """False if the query is only being looked at."""

    def is_relation(self, name: str) -> bool: ...

    def named(self, path: str) -> str:
        """The name of a new relation, which stands for this path in the text of a query."""

    def reference(self, name: str) -> Reference:
        """The reference genome in a folder or a FASTA file."""

    def lookup(self, word: Span) -> Stream:
        """The table that a word names, as MAP reads it."""

    def query(self, span: Span, within: Range | None = None) -> Stream:
        """Bind the query that stands at this place. A range is pushed to its sources."""

    def script(self, text: str) -> Span:
        """Text from a file that the query names, without its comments and with its aliases put in."""

    def stored(self, queries: Sequence[Subquery]) -> list[CacheEntry]:
        """Run these side by side, unless the cache has them."""

    def stop_tasks(self) -> None:
        """Stop the script's tasks for good, and give them a moment to remove their unfinished files."""

    def result_path(self, ending: str) -> str:
        """Give a new path in the cache, for the result of the task that is running."""

    def listing(self, lines: str, ending: str) -> str:
        """The name of a new relation: a dictionary of stored results."""

    def reach_outside(self, word: str, span: Span | None) -> None:
        """A program or a database is to be used, so the result cannot be reused. The script must hold the word."""

    def check_own_text(self, word: str, span: Span | None) -> None:
        """Refuse a command or a function that has effects, if the query that holds it was made from cells."""

    def from_data(self) -> AbstractContextManager[None]:
        """The queries that are bound within it were made from cells, so they may write and run nothing."""

    def branch(self) -> AbstractContextManager[list[Callable[[], object]]]:
        """What is to be called before the finish is put in this list instead, while it lasts."""

    def scope(self, in_threads: bool = False) -> AbstractContextManager[None]:
        """The queries that are bound within it are finished, and their files closed, when it is left."""

    def before_finish(self, call: Callable[[], object]) -> None:
        """Have this called when the query has given its last row without an error; the last step's first."""
