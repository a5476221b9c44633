"""Write a file so that it appears whole or not at all."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Any

from gorpy.errors import ResourceError
from gorpy.storage.paths import is_url

# What describes a file's content, and must not outlive it.
SIDE_ENDINGS = (".meta", ".gori", ".md5", ".tbi", ".csi")
SENDING_BYTES = 8 << 20
LOCK_SECONDS = 1800


@contextmanager
def new_file(name: str, path: str, outdated: Sequence[str] = (), is_scratch: bool = False) -> Iterator[IO[bytes]]:
    """Write beside the path, and move there on success. `outdated` files are removed just before that.

    A scratch file need not outlast a power cut: it ends with its query, or is checked before it is used again.
    """
    try:
        if is_url(path):
            with _new_object(name, path, outdated) as file:
                yield file
            return
        if _is_device(path):
            with open(path, "ab") as file:
                yield file
            return
        target = os.path.realpath(path)
        folder, base = os.path.split(target)
        os.makedirs(folder, exist_ok=True)
        draft = os.path.join(folder, f".{base[:100]}.{os.urandom(6).hex()}.tmp")
        try:
            with open(draft, "xb") as file:
                with suppress(FileNotFoundError):
                    os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))  # a private file stays private
                yield file
                if not is_scratch:
                    file.flush()
                    _sync_open(file.fileno())
            for old in outdated:
                remove(old)
            os.replace(draft, target)
        except BaseException:
            with suppress(OSError):
                os.remove(draft)
            raise
    except OSError as error:
        raise ResourceError(f"Cannot write {name}: {error.strerror}.") from error


@contextmanager
def _new_object(name: str, url: str, outdated: Sequence[str]) -> Iterator[IO[bytes]]:
    import tempfile

    from gorpy.storage import remote

    if url.startswith("http"):
        raise ResourceError(f"Cannot write {name}: only s3:// and gs:// URLs can be written.")
    with tempfile.NamedTemporaryFile() as file:
        yield file
        file.flush()
        for old in outdated:
            remove(old)
        remote.upload(file.name, url)


def sync(path: str) -> None:
    """Wait until a file or a folder is on the disk. A power cut could otherwise keep its name and lose its content."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        _sync_open(descriptor)
    finally:
        os.close(descriptor)


def _sync_open(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some file systems cannot
            raise


def remove(path: str) -> None:
    """If it is there."""
    with suppress(FileNotFoundError):
        if is_url(path):
            from gorpy.storage import remote

            remote.remove(path)
        else:
            os.remove(path)


def _is_device(path: str) -> bool:
    """Or a pipe, or one of the process's own streams. Those are written, and never replaced."""
    return path.startswith(("/dev/std", "/dev/fd/")) or (os.path.exists(path) and not os.path.isfile(path))


class Output:
    """A table's file, with its size so far, its MD5 if that is wanted, and the small files that go beside it."""

    closed = False  # Arrow asks

    def __init__(self, file: IO[bytes], md5: bool, is_scratch: bool) -> None:
        import hashlib

        self._file, self._sends = file, not is_scratch and hasattr(os, "posix_fadvise")
        self._md5 = hashlib.md5(usedforsecurity=False) if md5 else None
        self.size = self._sent = 0
        self.side_files: dict[str, bytes] = {}  # by ending

    def write(self, content: Any) -> None:
        self.size += self._file.write(content)
        if self._md5:
            self._md5.update(content)
        if self._sends and self.size - self._sent > SENDING_BYTES:
            # This starts the disk on it now, which leaves little to wait for at the end.
            with suppress(OSError):
                os.posix_fadvise(self._file.fileno(), self._sent, self.size - self._sent, os.POSIX_FADV_DONTNEED)
            self._sent = self.size

    @property
    def md5(self) -> str:
        assert self._md5
        return self._md5.hexdigest()

    def add_md5(self, is_wanted: bool) -> None:
        self.side_files |= {".md5": self.md5.encode()} if is_wanted else {}

    def flushed_path(self) -> str:
        """Where what has been written so far can be read."""
        self._file.flush()
        return os.path.abspath(self._file.name)


@contextmanager
def new_table(name: str, path: str, md5: bool, is_scratch: bool = False) -> Iterator[Output]:
    outdated = [
        each + ending for each in {path, path if is_url(path) else os.path.realpath(path)} for ending in SIDE_ENDINGS
    ]
    if path.lower().endswith(".gorz"):
        outdated.append(path[:-5] + ".gori")
    with new_file(name, path, outdated, is_scratch) as file:
        output = Output(file, md5, is_scratch)
        yield output
    for ending, content in output.side_files.items() if not _is_device(path) else ():
        with new_file(name + ending, path + ending, (), is_scratch) as file:
            if not is_url(path):
                os.fchmod(file.fileno(), stat.S_IMODE(os.stat(path).st_mode))  # they may quote its cells
            file.write(content)


@contextmanager
def locked(name: str, path: str, timeout: float = LOCK_SECONDS) -> Iterator[None]:
    """Keep others from changing a file meanwhile. The lock goes with its process, and readers need none."""
    import filelock

    if is_url(path):
        raise ResourceError(
            f"Cannot change {name}: an object store has no locks.", "Write it whole, or keep it locally."
        )
    folder, base = os.path.split(os.path.realpath(path))
    try:
        os.makedirs(folder, exist_ok=True)
        lock = filelock.FileLock(os.path.join(folder, f".{base[:200]}.lock")).acquire(timeout)
    except filelock.Timeout as error:
        raise ResourceError(f"Something else has been changing {name} for over {timeout:g} seconds.") from error
    except OSError as error:
        raise ResourceError(f"Cannot write {name}: {error.strerror}.") from error
    with lock:
        yield
