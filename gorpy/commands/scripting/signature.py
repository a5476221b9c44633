"""The SIGNATURE command, which says when the stored result of a CREATE goes out of date."""

from __future__ import annotations

import time

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command
from gorpy.commands.inputs import file_of
from gorpy.execution.stream import Stream
from gorpy.formats.base.context import FileContext
from gorpy.formats.base.input_file import InputFile
from gorpy.plan.contract import ROW_WISE
from gorpy.plan.words import Option
from gorpy.storage.files import version_of
from gorpy.storage.paths import absolute

CONTENT_CHARACTERS = 1024


def signature(call: Call) -> Stream:
    """Record the option and its current value as the task's signature, unless it has one. Rows pass unchanged."""
    context = call.context
    if context.is_task and not context.signature:
        if len(call.options) != 1:
            raise call.misuse("In a CREATE it needs exactly one option.")
        ((option, (word, *_)),) = call.options.items()
        argument = str(call.integer(option, 0)) if option == "-timeres" else absolute(file_of(context, word).path)
        context.signature = [option, argument, signature_value(context, option, argument)]
    return call.stream.relabel(call.schema)


def signature_value(context: FileContext, option: str, argument: str) -> str:
    """Work out a signature's current value: the clock's period, or a file's version or first characters."""
    if option == "-timeres":
        return str(int(time.time()) // max(int(argument), 1))
    if option == "-file" or not version_of(argument):
        return version_of(argument)
    with context.scope():
        noted, context.files = context.files, context.files.untracked()  # the rest of the file may change
        try:
            start = InputFile(context, argument, argument).read(0, 4 * CONTENT_CHARACTERS)
        finally:
            context.files = noted
    return start.decode(errors="surrogateescape")[:CONTENT_CHARACTERS]


COMMAND = Command(
    "SIGNATURE option",
    """Say when the stored result of a CREATE goes out of date. The rows pass unchanged.

    A result is never reused once a file that it read has changed. One that used a program, a database, a report, the
    clock or chance is reused only under a SIGNATURE, while that stays the same. Only the first in a query counts.""",
    signature,
    options=[
        Option("-timeres seconds", "When the clock passes a multiple of this."),
        Option("-file path", "When that file changes, appears or goes."),
        Option("-filecontent path", "When its first 1024 characters change."),
    ],
    contract=ROW_WISE,
    examples=["create lines = norcmd -h {wc -l samples.tsv} | signature -file samples.tsv; nor [lines]"],
)
