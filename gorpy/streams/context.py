"""What the lower layers may ask of the query that they are part of. `scripts` provides it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from gorpy.errors import Place
    from gorpy.streams.genome import Genome
    from gorpy.streams.ranges import Range
    from gorpy.streams.stream import Stream
    from gorpy.streams.workers import Workers


class Settings(NamedTuple):
    root: str = "."
    config: str | None = None
    aliases: str | None = None
    cache: str | None = None  # None: a folder in the user's own cache
    threads: int = 0  # 0: one for each core
    sort_bytes: int = 700 << 20  # the memory that a sort may use before it spills to disk
    batch_rows: int = 0  # for tests: cut every batch to this many rows


class Context(Protocol):
    settings: Settings
    workers: Workers
    resources: ExitStack  # closed when the query ends, however it ends
    text: str  # of the whole query
    open_files: int

    @property
    def genome(self) -> Genome: ...

    def path(self, name: str) -> str:
        """Where a file that the query names is."""

    def query(self, place: Place, within: Range | None = None) -> Stream:
        """Bind the query that stands at this place. A range is pushed to its sources."""

    def before_finish(self, call: Callable[[], object]) -> None:
        """Have this called when the query has given its last row without an error."""
