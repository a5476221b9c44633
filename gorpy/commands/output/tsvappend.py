"""The TSVAPPEND command, which adds rows to a text file."""

from __future__ import annotations

import os

from gorpy.commands.call import Call
from gorpy.commands.common.writing import LINK_OPTIONS, PREFIX, check_link, link_to, prefix_of, writing
from gorpy.commands.declaration import Command
from gorpy.commands.inputs import file_of
from gorpy.data.schema import Schema
from gorpy.execution.stream import Stream
from gorpy.formats.base.write_request import WriteRequest
from gorpy.formats.registry import write_table
from gorpy.formats.text.writer import check_same_columns
from gorpy.plan.contract import Contract, Effect
from gorpy.plan.words import Option, Role


def tsvappend(call: Call) -> Stream:
    """Add the rows to a .tsv or .nor file with the same columns, or make the file."""
    file, has_header = file_of(call.context, call.arguments[0]), not call.has("-noheader")
    if not file.path.lower().endswith((".tsv", ".nor")):
        raise call.misuse("The name must end in .tsv or .nor.", call.arguments[0])
    exists = os.path.isfile(file.path) and os.path.getsize(file.path) > 0
    if not exists and not has_header and file.path.lower().endswith(".nor"):
        raise call.misuse("A new .nor file needs its header.", call.word("-noheader"))
    if exists:  # before any row is made; the writer looks again once it has the lock
        check_same_columns(call.context, call.stream, *file, has_header)
    check_link(call)
    request = WriteRequest(header=has_header, appends=True, prefix=prefix_of(call))

    def append() -> None:
        write_table(call.context, call.stream, *file, request)
        if word := call.word("-link"):
            link_to(call, file_of(call.context, word), file)

    return writing(call, Schema.of([], False), append)


COMMAND = Command(
    "TSVAPPEND [options] file",
    """Add the rows to a .tsv or .nor file with the same header, or make it.

    The file is written anew, so it is never seen half extended, and queries that add to it at once take turns.""",
    tsvappend,
    role=Role.NOR_STEP,
    arguments=(1, 1),
    options=[Option("-noheader", "The file has no header."), PREFIX, *LINK_OPTIONS],
    contract=Contract(effect=Effect.WRITES, needs_order=False),
    examples=["nor pedigree.tsv | where Affected = 'yes' | tsvappend cases.tsv"],
)
