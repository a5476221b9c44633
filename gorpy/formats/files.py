"""Read stored bytes by offset, from any thread."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import IO, TypeVar

from gorpy.errors import DataError, ResourceError, suggestion
from gorpy.kernels.cells import new_buffer
from gorpy.kernels.split import count_lines
from gorpy.streams.arrays import Buffer
from gorpy.streams.context import Context

T = TypeVar("T")
Span = tuple[int, int]

# Files beyond this number are opened anew for each read, so that a merge of thousands stays within any limit.
MOST_OPEN_FILES = min(os.sysconf("SC_OPEN_MAX") // 2, 4096)
MOST_LINE_BYTES = 256 << 20


def cannot_read(name: str, path: str, error: OSError) -> ResourceError:
    if not isinstance(error, FileNotFoundError):
        return ResourceError(f"Cannot read {name}: {error.strerror}.")
    folder, base = os.path.split(path)
    neighbours = os.listdir(folder or ".") if os.access(folder or ".", os.R_OK) else []
    cure = suggestion(base, neighbours[:5000])
    if name.startswith("#") and name.endswith("#"):
        cure = "If it is an alias, define it in gor_aliases.txt in the project root, or in the file of -aliases."
    return ResourceError(f"There is no file {name}.", cure.strip())


def line_too_long(name: str) -> DataError:
    return DataError(f"{name} has a line that is too long: over {MOST_LINE_BYTES >> 20} MB.", "Is it a text file?")


def read_lines(name: str, path: str) -> list[str]:
    """The lines of a small text file, such as a dictionary."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            return file.read().split("\n")
    except OSError as error:
        raise cannot_read(name, path, error) from error
    except UnicodeDecodeError as error:
        raise DataError(f"{name} is not UTF-8 text.", "Save it as UTF-8.") from error


class InputFile:
    """`name` is how messages call it. `spooled` is an open temporary file, which then needs no path."""

    def __init__(self, context: Context, name: str, path: str, spooled: IO[bytes] | None = None) -> None:
        self.name, self.path = name, path
        self._descriptor = spooled.fileno() if spooled else None
        try:
            if not spooled and context.open_files < MOST_OPEN_FILES:
                self._descriptor = os.open(path, os.O_RDONLY)
                context.resources.callback(os.close, self._descriptor)
                context.open_files += 1
            self.status = os.stat(path if self._descriptor is None else self._descriptor)
        except OSError as error:
            raise cannot_read(name, path, error) from error
        self.size = self.status.st_size

    def read(self, offset: int, count: int) -> bytes:
        count = min(count, self.size - offset)
        content = self.using(os.pread, count, offset) if count > 0 else b""
        if len(content) < count:
            raise self._changed()
        return content

    def read_spans(self, spans: Sequence[Span]) -> tuple[Buffer, int]:
        """Stretches of whole lines in one buffer, and its size. The file's last line gets a line end if it has none."""
        data = new_buffer(sum(stop - start + 1 for start, stop in spans))

        def fill(descriptor: int) -> int:
            size = 0
            view = data.data
            for start, stop in spans:
                if os.preadv(descriptor, [view[size : size + stop - start]], start) < stop - start:
                    raise self._changed()
                size += stop - start
                if stop == self.size and view[size - 1] != 10:
                    view[size] = 10
                    size += 1
            return size

        return data, self.using(fill)

    def line_start(self, offset: int) -> int:
        """Where the first line at or after this offset starts, or else the end of the file."""
        at, count = offset - 1, 1024
        while 0 <= at < self.size:
            found = self.read(at, count).find(b"\n")
            if found >= 0:
                return at + found + 1
            if count > MOST_LINE_BYTES:
                raise line_too_long(self.name)
            at, count = at + count, 4 * count
        return min(at + 1, self.size)

    def line_number(self, offset: int) -> int:
        """For a message. It reads all that comes before."""
        pieces = (self.read(at, min(1 << 22, offset - at)) for at in range(0, offset, 1 << 22))
        return 1 + sum(count_lines(piece, len(piece)) for piece in pieces)

    def using(self, read: Callable[..., T], *arguments: object) -> T:
        """Call a function with the file's descriptor and these arguments."""
        try:
            if self._descriptor is not None:
                return read(self._descriptor, *arguments)
            descriptor = os.open(self.path, os.O_RDONLY)
            try:
                status = os.fstat(descriptor)
                if (status.st_ino, status.st_mtime_ns) != (self.status.st_ino, self.status.st_mtime_ns):
                    raise self._changed()
                return read(descriptor, *arguments)
            finally:
                os.close(descriptor)
        except OSError as error:
            raise cannot_read(self.name, self.path, error) from error

    def _changed(self) -> ResourceError:
        return ResourceError(f"{self.name} was changed while it was being read.", "Run the query again.")
