"""Objects on S3 as a file system for DuckDB and Arrow. Only those that are read cost a request."""

from __future__ import annotations

import re
from datetime import UTC, datetime
from typing import Any

from fsspec.spec import AbstractBufferedFile, AbstractFileSystem

from gorpy.storage.remote import RemoteFile

PROTOCOL = "lake"  # under s3, DuckDB would want an extension


class Objects(AbstractFileSystem):  # type: ignore[misc]
    """A read-only fsspec file system of S3 objects whose sizes are already known from a listing."""

    protocol, cachable = PROTOCOL, False

    def __init__(self) -> None:
        super().__init__()
        self._sizes: dict[str, int] = {}

    def path_of(self, url: str, size: int) -> str:
        """Register an object with its size, and return its path in this file system."""
        self._sizes[url.partition("://")[2]] = size
        return f"{PROTOCOL}://{url.partition('://')[2]}"

    def glob(self, path: str, **options: Any) -> list[str]:
        """Return the one path that an escaped pattern stands for, without listing anything."""
        return [re.sub(r"\[(.)\]", r"\1", self._strip_protocol(path))]

    def info(self, path: str, **options: Any) -> dict[str, Any]:
        """Describe a registered object, without a request."""
        if (key := self._strip_protocol(path)) not in self._sizes:
            raise FileNotFoundError(path)
        return {"name": key, "size": self._sizes[key], "type": "file"}

    def modified(self, path: str) -> datetime:
        """Return the epoch as every object's modification time, so that no request is needed."""
        return datetime.fromtimestamp(0, UTC)

    def _open(self, path: str, mode: str = "rb", **options: Any) -> Any:
        return _File(self, path, mode, cache_type="none")


class _File(AbstractBufferedFile):  # type: ignore[misc]
    def _fetch_range(self, start: int, end: int) -> bytes:
        self._object = getattr(self, "_object", None) or RemoteFile(f"s3://{self.path}", self.size)
        return self._object.read(start, end - start)
