"""Files at URLs, through fsspec. A missing or forbidden one is an OSError, as a local one is."""

from __future__ import annotations

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from hashlib import sha256
from typing import Any

from gorpy.errors import GorError, ResourceError, excerpt, needing_extra
from gorpy.stopping import cleaned_up
from gorpy.storage.paths import FileStatus, without_query

BLOCK_BYTES = 32 << 10  # small reads, such as those of a bisection, are rounded to this and kept
KEPT_BLOCKS = 64
VERSION_KEYS = ("ETag", "etag", "generation", "Content-MD5", "Digest", "Last-Modified", "LastModified")


@contextmanager
def system_of(url: str) -> Iterator[Any]:
    """Give fsspec's file system for a URL, and translate the errors that are raised within the block.

    A missing or forbidden file becomes an OSError, and any other failure a ResourceError.
    """
    with needing_extra("remote", "A URL"):
        import fsspec

        # A listing that is kept could be stale, and a compressed answer has other offsets.
        options = {"headers": {"Accept-Encoding": "identity"}} if url.startswith("http") else {}
        system = fsspec.filesystem(url.partition(":")[0], use_listings_cache=False, **options)
    try:
        yield system
    except GorError:
        raise
    except Exception as error:  # each store's library has errors of its own
        # fsspec calls a URL missing whatever went wrong, and a side file must not seem absent for that.
        cause = (error.__cause__ or error) if url.startswith("http") else error
        status = getattr(cause, "status", None)
        if isinstance(cause, FileNotFoundError) or status in (404, 410):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT)) from error
        if isinstance(cause, PermissionError) or status in (401, 403):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES)) from error
        problem = f"the server answers {status}" if status else excerpt(str(cause) or type(cause).__name__)
        raise ResourceError(f"Cannot reach {without_query(url)}: {problem}.") from error


def status(url: str) -> FileStatus:
    """Return the status of the file or folder at a URL. Its version is empty if the server tells none."""
    with system_of(url) as system:
        found = system.info(url)
    place = sha256(url.encode()).hexdigest()[:32]
    if found["type"] == "directory":
        with system_of(url) as system:
            return FileStatus(False, True, 0, 0, 0, place, sha256(repr(sorted(system.ls(url))).encode()).hexdigest())
    if found.get("size") is None:
        raise ResourceError(f"The server does not tell the size of {without_query(url)}.", "Download it first.")
    moment = found.get("LastModified") or found.get("mtime")
    modified = int(moment.timestamp() * 10**9) if hasattr(moment, "timestamp") else 0
    version = "-".join(str(found[key]) for key in VERSION_KEYS if found.get(key))
    return FileStatus(True, False, found["size"], modified, modified, place, version and f"{found['size']}-{version}")


def names_in(url: str) -> list[str]:
    """List the entries of the folder at a URL, sorted."""
    with system_of(url) as system:
        return sorted(os.path.basename(each.rstrip("/")) for each in system.ls(url, detail=False))


class RemoteFile:
    """A remote file that is read by byte ranges, with a cache for small reads. Any thread may read it."""

    def __init__(self, url: str, size: int) -> None:
        self._url, self._size = url, size
        self._block = lru_cache(KEPT_BLOCKS)(lambda number: self._fetch(number * BLOCK_BYTES, BLOCK_BYTES))

    def read(self, offset: int, count: int) -> bytes:
        """Return `count` bytes from an offset, or fewer at the end of the file."""
        count = min(count, self._size - offset)
        if count > BLOCK_BYTES:
            return self._fetch(offset, count)
        first, skipped = divmod(offset, BLOCK_BYTES)
        numbers = range(first, (offset + count - 1) // BLOCK_BYTES + 1) if count > 0 else ()
        return b"".join(map(self._block, numbers))[skipped : skipped + count]

    def _fetch(self, offset: int, count: int) -> bytes:
        stop = min(offset + count, self._size)
        with system_of(self._url) as system:
            content: bytes = system.cat_file(self._url, start=offset, end=stop)
        if len(content) != stop - offset:
            problem = f"{without_query(self._url)} has changed, or its server does not serve byte ranges."
            raise ResourceError(problem, "Run the query again, or download the file first.")
        return content


@contextmanager
def copied(url: str) -> Iterator[str]:
    """Download a file, and give the path of the local copy, which is removed afterwards."""
    folder = tempfile.TemporaryDirectory()
    with cleaned_up(folder.cleanup):
        path = os.path.join(folder.name, os.path.basename(without_query(url)) or "copy")
        with system_of(url) as system:
            system.get_file(url, path)
        yield path


def upload(path: str, url: str) -> None:
    """Copy a local file to a URL. An object store shows the object only once its last part is in."""
    with system_of(url) as system:
        system.put_file(path, url)


def remove(url: str) -> None:
    """Delete the object at a URL."""
    with system_of(url) as system:
        system.rm_file(url)
