"""The layout of a Parquet folder, as Hive, Spark and Arrow write it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from urllib.parse import quote, unquote_to_bytes

from gorpy.storage.files import Files
from gorpy.storage.side_files import start_of

NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
MAGIC = b"PAR1"
# A partition of one of these names is the chromosome, and so the first column.
CHROMOSOME_NAMES = ("chrom", "chromo", "chromosome", "chr")


def part_names(files: Files, name: str, path: str) -> list[str]:
    """List the paths of a folder's parts within it, in order. Symbolic links are followed."""

    def within(folder: str, above: frozenset[str]) -> Iterator[str]:
        for entry in files.names(f"{name}/{folder}", f"{path}/{folder}"):
            if is_hidden(entry):
                continue
            inner = folder + entry
            status = files.status(f"{name}/{inner}", f"{path}/{inner}")  # a link that leads nowhere is a lost part
            if status.is_folder:
                if status.place not in above:
                    yield from within(inner + "/", above | {status.place})
            elif entry.lower().endswith(".parquet") or start_of(f"{path}/{inner}", len(MAGIC)) == MAGIC:
                yield inner  # Hive and Trino give their files no ending

    return sorted(within("", frozenset([files.status(name, path).place])))


def is_hidden(entry: str) -> bool:
    """Say whether a name is that of a writer's own file or folder, such as _SUCCESS or _temporary, and not data."""
    return entry.startswith(".") or (entry.startswith("_") and "=" not in entry)


def partition_values(part: str) -> dict[str, bytes]:
    """Return the columns and cells that the folders on a part's path stand for, each named `Column=value`."""
    pairs = (folder.partition("=") for folder in part.split("/")[:-1] if "=" in folder)
    return {
        os.fsdecode(_unescaped(key)): b"" if value == NULL_PARTITION else _unescaped(value) for key, _, value in pairs
    }


def partition_name(value: bytes) -> str:
    """Write a cell as it stands in the name of a partition's folder."""
    if not value:
        return NULL_PARTITION
    escaped = quote(value, safe=" +,@()")
    return "%5F" + escaped[1:] if escaped == NULL_PARTITION else escaped


def _unescaped(text: str) -> bytes:
    return unquote_to_bytes(os.fsencode(text)).translate(bytes.maketrans(b"\n\t", b"__"))
