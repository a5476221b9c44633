"""The TOP command, which keeps the first rows."""

from __future__ import annotations

from gorpy.commands.call import Call, integer_of
from gorpy.commands.declaration import Command
from gorpy.data.batch import limit_rows
from gorpy.execution.stream import Stream
from gorpy.plan.contract import COUNTING
from gorpy.plan.words import Words


def top(call: Call) -> Stream:
    """Pass on the first rows, and read no more after them."""
    return call.stream.derive(call.schema, limit_rows(call.stream.batches(), _count(call)))


def _count(words: Words) -> int:
    return integer_of(words.arguments[0]) if words.arguments else 1


COMMAND = Command(
    "TOP [n]",
    "The first n rows; one by default. Nothing more is read after them.",
    top,
    arguments=(0, 1),
    contract=lambda words: COUNTING._replace(row_limit=_count(words)),
    examples=["gor -p chr10 #dbsnp# | top 3"],
)
