"""The RANGE command, which exists only to say what to write instead."""

from __future__ import annotations

from gorpy.commands.call import Call
from gorpy.commands.declaration import MANY, Command
from gorpy.errors import ParsingError
from gorpy.execution.stream import Stream
from gorpy.plan.contract import WATCHING, Order


def refuse(call: Call) -> Stream:
    """Raise the error that points to the source's option -p."""
    raise ParsingError("RANGE cannot be used as a step.", "Give the range to the source: gor -p chr1:100-200 FILE")


COMMAND = Command(
    "RANGE ...",
    "Always an error, as in GORpipe. Give the range to the source instead.",
    refuse,
    arguments=(0, MANY),
    has_expression=True,
    contract=WATCHING._replace(order=Order.UNKNOWN),
    examples=["gor -p chr10:1-400 #dbsnp#"],
)
