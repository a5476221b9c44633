"""Every look that a query takes at a file goes through `Files`, so that a cached result knows what it came from."""

from __future__ import annotations

import errno
import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from gorpy.errors import NO_WILDCARDS, DataError, GorError, ResourceError, suggestion
from gorpy.storage.paths import Status, absolute, is_url, site_of

# File times tick coarsely. A file that is younger than a tick could change again and keep its times.
TICK_NANOSECONDS, COARSE_TICK_NANOSECONDS = 12 * 10**6, 2 * 10**9


def cannot_read(name: str, path: str, error: OSError) -> ResourceError:
    if not isinstance(error, FileNotFoundError):
        return ResourceError(f"Cannot read {name}: {error.strerror}.")
    folder, base = os.path.split(path)
    neighbours = os.listdir(folder or ".") if os.access(folder or ".", os.R_OK) and os.path.isdir(folder or ".") else []
    cure = suggestion(base, neighbours[:5000])
    if spaced := [each for each in neighbours if each.startswith(base + " ")]:
        cure = f"A name with spaces needs quotes: '{os.path.join(os.path.dirname(name), min(spaced))}'."
    if "*" in name:
        cure = NO_WILDCARDS
    if name.startswith("#") and name.endswith("#"):
        cure = "If it is an alias, define it in gor_aliases.txt in the project root, or in the file of -aliases."
    return ResourceError(f"There is no file {name}.", cure.strip())


@contextmanager
def reading(name: str, path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise cannot_read(name, path, error) from error


def read_lines(name: str, path: str) -> list[str]:
    """The lines of a small local text file, such as a dictionary."""
    try:
        with reading(name, path), open(path, encoding="utf-8-sig") as file:
            text = file.read()
    except UnicodeDecodeError as error:
        raise DataError(f"{name} is not UTF-8 text.", "Save it as UTF-8.") from error
    if "\0" in text:
        raise DataError(f"{name} is not UTF-8 text: it has NUL bytes.", "Is it UTF-16, or binary?")
    return text.split("\n")


def status_of(path: str | int) -> Status:
    """Of a path or a descriptor. A failure is an OSError."""
    if isinstance(path, str) and is_url(path):
        from gorpy.storage import remote

        return remote.status(path)
    if isinstance(path, str) and "\0" in path:
        raise OSError(errno.EINVAL, "a name cannot hold NUL")
    found = os.stat(path)
    kinds = stat.S_ISREG(found.st_mode), stat.S_ISDIR(found.st_mode)
    version = f"{found.st_ino}-{found.st_size}-{found.st_mtime_ns}-{found.st_ctime_ns}"
    return Status(
        *kinds, found.st_size, found.st_mtime_ns, found.st_ctime_ns, f"{found.st_dev}-{found.st_ino}", version
    )


def version_of(path: str) -> str:
    """Empty if there is no such file."""
    try:
        return status_of(path).version
    except OSError:
        return ""


def names_in(path: str) -> list[str]:
    if is_url(path):
        from gorpy.storage import remote

        return remote.names_in(path)
    return sorted(os.listdir(path))


class Files:
    """`may_reach` says whether the query names a host or bucket. Copies of remote files go with `resources`."""

    def __init__(self, may_reach: Callable[[str], bool], resources: ExitStack) -> None:
        self._may_reach, self._resources = may_reach, resources
        self.seen: dict[str, str] | None = None  # each path's version, if they are being noted
        self.cache = ""  # a folder whose files never change, and so need no noting
        self.is_repeatable = True  # the answer depends on nothing but those
        self._remote: dict[str, Status | OSError] = {}
        self._copies: dict[str, str] = {}

    def unnoted(self) -> Files:
        return Files(self._may_reach, self._resources)

    def find(self, path: str) -> Status | None:
        try:
            return self._status(path)
        except OSError:
            return None

    def status(self, name: str, path: str) -> Status:
        with reading(name, path):
            return self._status(path)

    def is_file(self, path: str) -> bool:
        return (status := self.find(path)) is not None and status.is_file

    def is_folder(self, path: str) -> bool:
        return (status := self.find(path)) is not None and status.is_folder

    def names(self, name: str, path: str) -> list[str]:
        """Of a folder's entries, sorted."""
        self.status(name, path)
        with reading(name, path):
            return names_in(path)

    def lines(self, name: str, path: str) -> list[str]:
        return read_lines(name, self.local(name, path))

    def local(self, name: str, path: str) -> str:
        """A path for a library that reads only local files. A remote file is copied whole."""
        status = self.status(name, path)
        if not is_url(path):
            return path
        if status.version + path not in self._copies:
            from gorpy.storage import remote

            with reading(name, path):
                self._copies[status.version + path] = self._resources.enter_context(remote.copied(path))
        return self._copies[status.version + path]

    def made(self, path: str) -> None:
        """The query has written this file. Its result stands only as long as the file stays so."""
        self._remote.pop(path, None)
        if self.seen is not None and self._is_noted(path):
            self.is_repeatable &= not self.seen.get(absolute(path))  # it has changed its own input
            self.seen[absolute(path)] = version_of(path)

    def check_remote(self) -> None:
        """Ranges of an object are fetched one by one, so it must not have been replaced meanwhile."""
        for path, status in self._remote.items():
            if isinstance(status, Status) and status.is_file and version_of(path) != status.version:
                raise changed(path)

    def _status(self, path: str) -> Status:
        try:
            status = self._remote_status(path) if is_url(path) else status_of(path)
        except OSError:
            self.note({path: ""})
            raise
        self.is_repeatable &= bool(status.version) and (status.is_file or status.is_folder)
        if self.seen is not None and self._is_noted(path) and absolute(path) not in self.seen:
            self.note({path: status.version})
            tick = TICK_NANOSECONDS if status.changed % 10**9 else COARSE_TICK_NANOSECONDS
            if not is_url(path) and abs(age := time.time_ns() - status.changed) < tick:
                time.sleep((tick - age) / 1e9)  # any change from then on shows in its times
        return status

    def note(self, versions: dict[str, str]) -> None:
        for path in versions:
            if self.seen is not None and self._is_noted(path):
                self.seen.setdefault(absolute(path), versions[path])

    def _is_noted(self, path: str) -> bool:
        return not (self.cache and path.startswith(self.cache + "/"))

    def _remote_status(self, path: str) -> Status:
        if not self._may_reach(site_of(path)):
            cure = "If you trust the file that names it, give -allow-remote."
            raise ResourceError(f"The query does not name {site_of(path)}, so {path} is not fetched.", cure)
        if path not in self._remote:
            try:
                self._remote[path] = status_of(path)
            except OSError as error:
                self._remote[path] = error
        if isinstance(found := self._remote[path], OSError):
            raise found
        return found


def changed(name: str) -> GorError:
    return ResourceError(f"{name} was changed while it was being read.", "Run the query again.")
