"""A path is a local one or a URL."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

Path = str | os.PathLike[str]
Paths = Path | Iterable[Path]

SCHEMES = ("s3://", "gs://", "https://", "http://")


class Status(NamedTuple):
    is_file: bool  # and not a pipe or a device
    is_folder: bool
    size: int
    modified: int  # in epoch nanoseconds
    changed: int  # likewise, of its content or its attributes
    place: str  # the same for every path of one file
    version: str  # another whenever the file has changed

    @property
    def content(self) -> tuple[str, int, int]:
        """What differs once the file is replaced or written to, but not when it is only renamed, linked or chmodded."""
        return self.place, self.size, self.modified


def paths_in(given: Paths) -> list[str]:
    """From Python, one path or several may be given."""
    return [os.fspath(each) for each in ([given] if isinstance(given, str | os.PathLike) else given)]


def is_url(path: str) -> bool:
    return path.startswith(SCHEMES)


def joined(folder: str, name: str) -> str:
    """Give the path that a name stands for in a folder. A name may be a URL, and file://x is the same as x."""
    if name.startswith("file:"):
        name = re.sub(r"^file:(//(localhost(?=/))?|(?=/))", "", name)
    if is_url(name):
        return name
    if not is_url(folder):
        return os.path.join(folder, name)
    site = site_of(folder)
    return site + os.path.normpath(os.path.join("/" + folder[len(site) :].lstrip("/"), name))


def absolute(path: str) -> str:
    return path if is_url(path) else os.path.abspath(path)


def site_of(url: str) -> str:
    """Its scheme, and its host or bucket."""
    return "/".join(url.split("/")[:3])


def sites_in(text: str) -> set[str]:
    return set(re.findall(rf"(?:{'|'.join(SCHEMES)})[^/\s'\"]+", text))


def without_query(path: str) -> str:
    """A signed URL has its ending before the question mark."""
    return path.partition("?")[0] if path.startswith(("https://", "http://")) else path
