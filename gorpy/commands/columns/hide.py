"""The HIDE command, which drops columns."""

from __future__ import annotations

from gorpy.commands.call import Call
from gorpy.commands.columns._choosing import LENIENT, listed_columns, without
from gorpy.commands.declaration import MANY, Command
from gorpy.execution.stream import Stream
from gorpy.plan.contract import ROW_WISE


def hide(call: Call, lenient: bool = False) -> Stream:
    """Drop the listed columns. With `lenient` or -t, unknown ones are no error."""
    return without(call, listed_columns(call, lenient or call.has("-t")))


COMMAND = Command(
    "HIDE columns... [-t]",
    "All but the listed columns. In GOR the first two always stay.",
    hide,
    arguments=(1, MANY),
    options=[LENIENT],
    contract=ROW_WISE,
    examples=["gor #dbsnp# | hide rsID,AF | top 2"],
)
