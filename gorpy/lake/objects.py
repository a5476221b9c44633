"""Objects on S3 as a file system for DuckDB and Arrow. Only those that are read cost a request."""

from __future__ import annotations

import re
from datetime import UTC, datetime
from typing import Any

from fsspec.spec import AbstractBufferedFile, AbstractFileSystem

from gorpy.storage.remote import Object

PROTOCOL = "lake"  # under s3, DuckDB would want an extension


class Objects(AbstractFileSystem):  # type: ignore[misc]
    protocol, cachable = PROTOCOL, False

    def __init__(self) -> None:
        super().__init__()
        self._sizes: dict[str, int] = {}

    def path_of(self, url: str, size: int) -> str:
        self._sizes[url.partition("://")[2]] = size
        return f"{PROTOCOL}://{url.partition('://')[2]}"

    def glob(self, path: str, **options: Any) -> list[str]:
        return [re.sub(r"\[(.)\]", r"\1", self._strip_protocol(path))]

    def info(self, path: str, **options: Any) -> dict[str, Any]:
        if (key := self._strip_protocol(path)) not in self._sizes:
            raise FileNotFoundError(path)
        return {"name": key, "size": self._sizes[key], "type": "file"}

    def modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(0, UTC)

    def _open(self, path: str, mode: str = "rb", **options: Any) -> Any:
        return _File(self, path, mode, cache_type="none")


class _File(AbstractBufferedFile):  # type: ignore[misc]
    def _fetch_range(self, start: int, end: int) -> bytes:
        self._object = getattr(self, "_object", None) or Object(f"s3://{self.path}", self.size)
        return self._object.read(start, end - start)
