"""The VERIFYORDER command, which checks genomic order."""

from __future__ import annotations

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command
from gorpy.execution.stream import Stream
from gorpy.plan.contract import ROW_WISE
from gorpy.plan.words import Role


def verifyorder(call: Call) -> Stream:
    """Pass rows on unchanged. The check itself comes from the declaration's `needs_order`."""
    return call.stream.derive(call.schema, call.stream.batches(), call.stream.seeker)


COMMAND = Command(
    "VERIFYORDER",
    "Pass rows on, and fail at the first that is out of genomic order.",
    verifyorder,
    role=Role.GOR_STEP,
    contract=ROW_WISE._replace(needs_order=True),
    examples=["gor #genes# | verifyorder | top 2"],
)
