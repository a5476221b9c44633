"""The TOP command, which keeps the first rows."""

from __future__ import annotations

from gorpy.commands.call import Call, integer_of
from gorpy.commands.declaration import Command
from gorpy.data.batch import limit_rows
from gorpy.execution.stream import Stream


def top(call: Call) -> Stream:
    """Keep the first n rows, and tell the input that no more will be read."""
    call.stream.most_read = integer_of(call.arguments[0]) if call.arguments else 1
    return call.stream.derive(call.schema, limit_rows(call.stream.batches(), call.stream.most_read))


COMMAND = Command(
    "TOP [n]",
    "The first n rows; one by default. Nothing more is read after them.",
    top,
    arguments=(0, 1),
    examples=["gor -p chr10 #dbsnp# | top 3"],
)
