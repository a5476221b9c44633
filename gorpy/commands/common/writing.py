"""Deferred writing, file-name placeholders, -prefix and -link, shared by the commands that write files."""

from __future__ import annotations

import os
import re
from collections import deque
from collections.abc import Callable, Iterator

from gorpy.catalog.link_files import link_file, open_link_for_editing
from gorpy.catalog.named_file import NamedFile
from gorpy.commands.call import Call, word_text
from gorpy.commands.inputs import file_of
from gorpy.data.batch import Batch
from gorpy.data.schema import Schema
from gorpy.errors import DataError, excerpt
from gorpy.execution.stream import Stream
from gorpy.formats.base.endings import LIST_ENDINGS, UNWRITABLE, ending, special_ending
from gorpy.formats.base.properties import meta_lines, parse_assignments, properties
from gorpy.language.scanning import as_bytes
from gorpy.plan.words import Option
from gorpy.storage.paths import is_url

FORK = ["#{fork}", "${fork}"]
PARTITION = "#{fork:escaped}"  # in the name of a Parquet partition's folder
PREFIX = Option(
    "-prefix 'text'|file",
    r"Put this before the header; in a VCF, in place of its ## lines. In text, \n and \t are decoded.",
)
LINK_OPTIONS = [
    Option("-link name", "Make the file the newest version of name.link."),
    Option("-linkmeta 'K=v,...'", "Properties for the link file. ENTRY_INFO is the version's Info instead."),
]


def writing(call: Call, schema: Schema, write: Callable[[], Iterator[Batch] | None]) -> Stream:
    """Return a stream that calls `write` when a row is first asked for, or else at the end of the query.

    Its rows are those that `write` returns, if any. In a dry run `write` is not called.
    """

    def rows() -> Iterator[Batch]:
        if call.context.writes():
            yield from write() or ()

    stream = call.stream.derive(schema, rows())
    call.context.before_finish(lambda: deque(stream.tasks(), 0))
    return stream


def prefix_of(call: Call) -> bytes | None:
    """Return the text of -prefix, which is quoted or read from a file, or None if it is not given."""
    if (word := call.word("-prefix")) is None:
        return None
    if word_text(word) != word.text:
        return as_bytes(word_text(word).replace("\\n", "\n").replace("\\t", "\t"))
    lines = "".join(line + "\n" for line in call.context.files.lines(*file_of(call.context, word)) if line)
    return as_bytes(lines + "#")


def filled_in(file: NamedFile, placeholders: list[str], value: bytes) -> NamedFile:
    """Put a cell in a file's name. It is data, so it may name a table but not lead to another folder."""
    name, path = file
    if PARTITION in path:
        from gorpy.formats.parquet.folders import partition_name

        name, path = (each.replace(PARTITION, partition_name(value)) for each in (name, path))
    if not any(placeholder in file.path for placeholder in placeholders):
        return NamedFile(name, path)
    pattern = "|".join(map(re.escape, placeholders))
    name, path = (re.sub(pattern, lambda _: os.fsdecode(value), each) for each in (name, path))
    steps, old_steps = path.split("/"), file.path.split("/")
    leaves = len(steps) != len(old_steps) or any(steps.count(each) != old_steps.count(each) for each in ("", ".", ".."))
    # A cell may bring the ending, where the name has none; but not that of a file which leads to others.
    may_choose = not ending(file.path) and ending(path) not in (*UNWRITABLE, *LIST_ENDINGS)
    if leaves or b"\0" in value or not (may_choose or special_ending(path) == special_ending(file.path)):
        raise DataError(
            f"The value '{excerpt(value)}' cannot stand in the name {file.name}.", "Change it with REPLACE."
        )
    return NamedFile(name, path)


def check_link(call: Call) -> None:
    """Refuse a -link whose name a real file has, since a query would read that file and not follow the link."""
    if word := call.word("-link"):
        name, path = (each.removesuffix(".link") for each in file_of(call.context, word))
        is_target = any(file_of(call.context, each).path == path for each in call.arguments)
        if not is_target and call.context.files.untracked().is_file(path):
            raise DataError(f"There is a file {name}, which would hide the link of that name.", "Move it away.", word)


def link_to(call: Call, link: NamedFile, written: NamedFile) -> None:
    """Add the written file to a link file as its newest version, with the properties of -linkmeta."""
    values = parse_assignments([item for item in (call.text("-linkmeta") or "").split(",") if item])
    folder = os.path.dirname(link.path)
    target = (
        written.path
        if os.path.isabs(written.name) or is_url(written.path)
        else os.path.relpath(os.path.realpath(written.path), os.path.realpath(folder))
    )
    files = call.context.files.untracked()
    with open_link_for_editing(files, *link_file(*link)) as changed:
        info = values.pop("ENTRY_INFO", "")
        changed.properties |= values
        changed.add(target, properties(meta_lines(files, *written)).get("MD5", ""), info)
    call.context.files.record_write(link_file(*link)[1])
