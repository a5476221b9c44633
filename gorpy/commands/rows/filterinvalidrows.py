"""The FILTERINVALIDROWS command, which drops rows of the wrong length."""

from __future__ import annotations

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command
from gorpy.data.batch import Batch
from gorpy.execution.stream import Stream


def filterinvalidrows(call: Call) -> Stream:
    """Drop the rows that have more or fewer cells than the header."""
    return call.stream.transform(call.schema.changed(call.schema.names), Batch.without_ragged)


COMMAND = Command(
    "FILTERINVALIDROWS",
    "Drop the rows that have more or fewer cells than the header. It belongs straight after the source.",
    filterinvalidrows,
    examples=["nor #genes# | filterinvalidrows | top 2"],
)
