"""The FILTERINVALIDROWS command, which drops rows of the wrong length."""

from __future__ import annotations

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command
from gorpy.data.batch import Batch
from gorpy.execution.seeker import ALL_COLUMNS
from gorpy.execution.stream import Stream
from gorpy.plan.contract import ROW_WISE


def filterinvalidrows(call: Call) -> Stream:
    """Drop the rows that have more or fewer cells than the header."""
    return call.stream.transform(call.schema.rebuilt(call.schema.columns), Batch.without_ragged, ALL_COLUMNS)


COMMAND = Command(
    "FILTERINVALIDROWS",
    "Drop the rows that have more or fewer cells than the header. It belongs straight after the source.",
    filterinvalidrows,
    contract=ROW_WISE,
    examples=["nor #genes# | filterinvalidrows | top 2"],
)
