"""Write a folder dictionary: a .gorz file for each part, and thedict.gord."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from gorpy.dictionaries.entries import FIELDS, File, read_dictionary
from gorpy.errors import GorError, ResourceError
from gorpy.formats.properties import meta_lines, properties, property_lines
from gorpy.storage.files import Files
from gorpy.storage.output import new_file, remove

LIST_NAME = "thedict.gord"
SIDE_FILES = r"(\.(meta|gori|md5|link))?"
# What a write may have left behind that was cut off.
LEFT_OVER = rf"\.?part-[0-9a-f]{{16}}\.gorz{SIDE_FILES}(\.[0-9a-f]+\.tmp)?|\.?thedict\.gord{SIDE_FILES}(\..*\.tmp)?"


@contextmanager
def new_folder(files: Files, folder: File, columns: Sequence[str], count: int) -> Iterator[list[File]]:
    """Gives the parts to write. They go beside the old ones, which are removed only once the new list stands."""
    unnoted = files.unnoted()  # what is replaced or written here is no input of the query
    is_new, old = not unnoted.find(folder.path), _old_files(unnoted, folder)
    names = [f"part-{os.urandom(8).hex()}.gorz" for _ in range(count)]
    parts = [_inside(folder, name) for name in names]
    try:
        yield parts
        lines = [(name, properties(meta_lines(unnoted, *part))) for name, part in zip(names, parts, strict=True)]
        lines = [(name, meta) for name, meta in lines if "RANGE" in meta]
        listing = _inside(folder, LIST_NAME)
        with new_file(*listing, [listing.path + ".meta", listing.path + ".link"]) as file:
            file.write(property_lines({"SERIAL": 0, "COLUMNS": ",".join(columns), "LINE_FILTER": "false"}))
            rows = (f"{name}\t{alias}\t{meta['RANGE']}\t{_tags(meta)}" for alias, (name, meta) in enumerate(lines, 1))
            file.write(os.fsencode("\n".join([FIELDS, *rows, ""])))
    except BaseException:
        _remove(folder, _with_side_files(names))
        with suppress(OSError):
            os.rmdir(folder.path) if is_new else None
        raise
    for name in [LIST_NAME, *(name for name, _ in lines)]:
        files.made(_inside(folder, name).path)
    _remove(folder, [*old, *_with_side_files(sorted(set(names) - {name for name, _ in lines}))])


def _tags(meta: dict[str, str]) -> str:
    return meta.get("TAGS") or meta.get("CARDCOL", "").partition(":")[2].strip()


def _old_files(files: Files, folder: File) -> list[str]:
    if not files.find(folder.path):
        return []
    if not files.is_folder(folder.path):
        raise ResourceError(f"Cannot write the folder {folder.name}: there is a file of that name.", "Remove it first.")
    listed: set[str] = set()
    with suppress(GorError):
        listed = {os.path.relpath(entry.file.path, folder.path) for entry in read_dictionary(files, folder).entries}
    names = files.names(*folder)
    for name in names:
        is_listed = LIST_NAME in names and re.sub(SIDE_FILES + "$", "", name) in listed
        if not is_listed and not re.fullmatch(LEFT_OVER, name):
            raise ResourceError(f"Cannot replace {folder.name}: it holds {name}, which is no part of its dictionary.")
    return [name for name in names if name != LIST_NAME]


def _inside(folder: File, name: str) -> File:
    return File(os.path.join(folder.name, name), os.path.join(folder.path, name))


def _with_side_files(names: Sequence[str]) -> list[str]:
    return [name + ending for name in names for ending in ("", ".meta", ".gori", ".md5")]


def _remove(folder: File, names: Sequence[str]) -> None:
    for name in names:
        with suppress(OSError):
            remove(os.path.join(folder.path, name))
