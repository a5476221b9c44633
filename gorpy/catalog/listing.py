"""A folder's listing, as a NOR table."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Iterator
from itertools import islice

from gorpy.data.batch import Batch
from gorpy.data.schema import Schema
from gorpy.errors import ResourceError
from gorpy.execution.stream import Stream
from gorpy.formats.base.context import FileContext
from gorpy.storage.files import cannot_read
from gorpy.storage.paths import is_url

NAMES = ["Filename", "Filesize", "IsDir", "IsSymbolic", "Filetype", "Filepath", "Filedepth", "Modified"]


def list_folder(context: FileContext, name: str, path: str, depth: int, follow_links: bool, times: bool) -> Stream:
    """Return a NOR table of a local folder itself and its entries to this depth, each folder before its contents.

    `times` adds the column Modified.
    """

    def rows(name: str, path: str, depth: int, above: frozenset[int]) -> Iterator[list[str]]:
        try:
            status = os.lstat(path)
            is_link, is_folder = stat.S_ISLNK(status.st_mode), os.path.isdir(path)
            base = os.path.basename(name)
            kind = base.rpartition(".")[2] if "." in base else ""
            flags = [str(flag).lower() for flag in (is_folder, is_link)]
            yield [base, str(0 if is_link else status.st_size), *flags, kind, name, str(name.count("/")), _when(status)]
            if is_folder and depth and (follow_links or not is_link or not above) and os.stat(path).st_ino not in above:
                for entry in os.listdir(path):
                    yield from rows(f"{name}/{entry}", f"{path}/{entry}", depth - 1, above | {os.stat(path).st_ino})
        except OSError as error:
            raise cannot_read(name, path, error) from error

    def batches() -> Iterator[Batch]:
        listing = rows(os.path.join(".", name.rstrip("/") or "/"), path, depth, frozenset())
        while some := list(islice(listing, 1000)):
            yield Batch.of([[_cell(cell) for cell in row[: len(names)]] for row in some])

    if is_url(path):
        raise ResourceError(f"{name} is a folder, and only local ones can be listed.")
    context.files.mark_unrepeatable()
    names = NAMES if times else NAMES[:-1]
    return Stream(context, Schema.of(names, genomic=False), batches())


def _cell(text: str) -> bytes:
    return os.fsencode(text).translate(bytes.maketrans(b"\t\r\n", b"   "))


def _when(status: os.stat_result) -> str:
    seconds, nanoseconds = divmod(status.st_mtime_ns, 10**9)
    fraction = f".{nanoseconds:09}".removesuffix("000").removesuffix("000").removesuffix(".000")
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + fraction + "Z"
