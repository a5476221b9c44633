"""What the lower layers may ask of the query that they are part of. `scripts` provides it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from gorpy.errors import Place
    from gorpy.streams.genome import Genome, Reference
    from gorpy.streams.ranges import Range
    from gorpy.streams.stream import Stream
    from gorpy.streams.workers import Workers


class Settings(NamedTuple):
    root: str = "."
    config: str | None = None
    aliases: str | None = None
    reference: str | None = None  # in place of the config's buildPath
    cache: str | None = None  # None: a folder in the user's own cache
    threads: int = 0  # 0: one for each core
    sort_bytes: int = 700 << 20  # the memory that a sort may use before it spills to disk
    batch_rows: int = 0  # for tests: cut every batch to this many rows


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

    def path(self, name: str) -> str:
        """Where a file that the query names is."""

    def reference(self, name: str) -> Reference:
        """The reference genome in a folder or a FASTA file."""

    def lookup(self, word: Place) -> Stream:
        """The table that a word names, as MAP reads it."""

    def query(self, place: Place, within: Range | None = None) -> Stream:
        """Bind the query that stands at this place. A range is pushed to its sources."""

    def scope(self, in_threads: bool = False) -> AbstractContextManager[None]:
        """The queries that are bound within it are finished, and their files closed, when it is left."""

    def before_finish(self, call: Callable[[], object]) -> None:
        """Have this called when the query has given its last row without an error."""
