"""The NORROWS command, which makes numbered rows."""

from __future__ import annotations

from gorpy.commands.call import Call, integer_of
from gorpy.commands.declaration import Command
from gorpy.commands.sources._counting import counting
from gorpy.data.parts import Numbers
from gorpy.data.schema import Schema
from gorpy.execution.stream import Stream
from gorpy.plan.contract import SOURCE
from gorpy.plan.words import Option, Role


def norrows(call: Call) -> Stream:
    """Generate n rows whose one column counts from -offset in steps of -step."""
    count = integer_of(call.arguments[0], least=0)
    offset, step = call.integer("-offset", 0, least=0), call.integer("-step", 1, least=1)
    if offset + (count - 1) * step >= 2**63:
        raise call.misuse("The last number would not fit 64 bits.")
    numbers = range(offset, offset + count * step, step)
    return Stream(call.context, Schema.of(["RowNum"], genomic=False), counting(numbers, lambda some: [Numbers(some)]))


COMMAND = Command(
    "NORROWS n [options]",
    "A table of n rows that count from 0.",
    norrows,
    role=Role.SOURCE,
    arguments=(1, 1),
    options=[Option("-offset o", "Count from o."), Option("-step k", "Count in steps of k.")],
    contract=SOURCE,
    examples=["norrows 3 -offset 10 -step 5"],
)
