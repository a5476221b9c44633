"""A dictionary as the table manager changes it: its own lines and properties."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

from gorpy.catalog.dictionaries.entries import FIELDS, dictionary_file, gord_fields, source_column_of
from gorpy.catalog.link_files import iso_time, now
from gorpy.catalog.named_file import NamedFile
from gorpy.errors import ParsingError, ResourceError, excerpt
from gorpy.formats.base.properties import meta_lines, properties, property_lines
from gorpy.storage.files import Files
from gorpy.storage.output import locked, new_file

NO_RANGE = ("", "", "", "")


class Line(NamedTuple):
    """One line of a .gord, with its paths as they are written: absolute, or from the dictionary's folder."""

    file: str
    alias: str = ""
    range: tuple[str, ...] = NO_RANGE
    tags: tuple[str, ...] = ()
    bucket: str = ""
    deleted: bool = False

    @property
    def all_tags(self) -> tuple[str, ...]:
        """The tags that select this line: its own, or else its alias."""
        return self.tags or ((self.alias,) if self.alias else ())

    @property
    def text(self) -> str:
        """The line as it is stored, without a line end."""
        path = self.file
        if self.deleted:
            path += "|D"
        if self.bucket:
            path += f"|{self.bucket}"
        if self.range == NO_RANGE and not self.tags:
            return f"{path}\t{self.alias}" if self.alias else path
        return "\t".join([path, self.alias, *self.range, ",".join(self.tags)])


class EditableDictionary:
    """A .gord's own lines and properties, to be changed in memory and saved. Nested dictionaries are not expanded."""

    def __init__(self, files: Files, file: NamedFile, must_exist: bool) -> None:
        self.file = file
        own = files.lines(*file) if must_exist or files.find(file.path) else []
        meta = meta_lines(files, *file)
        self.properties = properties(own) | properties(meta)
        if source := source_column_of(own, meta):
            self.properties["SOURCE_COLUMN"] = source
        rows = (
            gord_fields(line, f"{file.name}, line {number}")
            for number, line in enumerate(own, 1)
            if line.strip() and not line.startswith("#")
        )
        self.lines = [Line(row[0], row[1] or "", *row[2:]) for row in rows]
        self._old_lines = list(self.lines)
        self.own_folder = "." + os.path.splitext(os.path.basename(file.path))[0]  # for buckets and the history

    def is_set(self, key: str, default: bool) -> bool:
        """Say whether a property is "true", in any case. A missing one counts as `default`."""
        return self.properties.get(key, str(default)).lower() == "true"

    def written(self, path: str) -> str:
        """Return a path as it would stand in a line: relative if it is in the dictionary's folder, else absolute."""
        folder = os.path.abspath(os.path.dirname(self.file.path))
        whole = os.path.normpath(os.path.join(folder, path))
        return os.path.relpath(whole, folder) if os.path.commonpath([folder, whole]) == folder else whole

    def remove(self, lines: list[Line]) -> None:
        """Remove lines. One in a bucket moves to the end as a deleted entry, since the bucket still has its rows."""
        gone = {line for line in lines if not line.deleted}
        kept = [line for line in self.lines if line not in gone]
        self.lines = kept + [line._replace(deleted=True) for line in self.lines if line in gone and line.bucket]

    def save(self) -> None:
        """Write the .meta, with the next serial number, and the lines; then log the changes in the history."""
        for line in set(self.lines) - set(self._old_lines):
            for text in (line.file, line.alias, line.bucket, *line.tags):
                if "\t" in text or "\n" in text or "|" in line.file + line.bucket or line.file.startswith("#"):
                    raise ParsingError(f"'{excerpt(text)}' cannot stand in a dictionary's line.")
        serial = self.properties.get("SERIAL", "")
        self.properties = {"CREATED": iso_time(now()), "FILE_FORMAT": "1.0"} | self.properties
        self.properties["SERIAL"] = str(int(serial) + 1 if serial.isdecimal() else 1)
        # The properties come first: a reader can use the old lines with them, but not the new lines without them.
        with new_file(self.file.name + ".meta", self.file.path + ".meta") as file:
            file.write(property_lines(self.properties) + os.fsencode(FIELDS + "\n"))
        with new_file(*self.file) as file:
            file.write(os.fsencode("".join(line.text + "\n" for line in self.lines)))
        if self.is_set("USE_HISTORY", True):
            self._log()
        self._old_lines = list(self.lines)

    def _log(self) -> None:
        old, new, moment = set(self._old_lines), set(self.lines), iso_time(now())
        changes = [("DELETE", line) for line in self._old_lines if line not in new]
        changes += [("INSERT", line) for line in self.lines if line not in old]
        log = self.file.beside(f"{self.own_folder}/history/action.log")
        try:
            os.makedirs(os.path.dirname(log.path), exist_ok=True)
            with open(log.path, "ab") as file:
                file.write(os.fsencode("".join(f"{moment}\t{action}\t{line.text}\n" for action, line in changes)))
        except OSError as error:
            raise ResourceError(
                f"{self.file.name} is saved, but {log.name} cannot be written: {error.strerror}."
            ) from error


@contextmanager
def open_for_editing(
    files: Files, file: NamedFile, timeout: float, must_exist: bool = True, changes: bool = True
) -> Iterator[EditableDictionary]:
    """Yield a dictionary, locked against other managers, and save it at the end.

    Without `changes` it is only read: it is neither locked nor saved.
    """
    file = dictionary_file(files, file)
    if must_exist:
        files.status(*file)  # so that a misspelt name leaves no lock behind
    with locked(*file, timeout) if changes else nullcontext():
        yield (table := EditableDictionary(files, file, must_exist))
        if changes:
            table.save()
