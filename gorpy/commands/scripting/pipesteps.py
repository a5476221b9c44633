"""The PIPESTEPS command, which runs steps that are kept in a report file."""

from __future__ import annotations

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command
from gorpy.commands.reports import expanded
from gorpy.errors import Span
from gorpy.execution.stream import Stream
from gorpy.plan.contract import ARGUMENTS, WHOLE_INPUT, Effect
from gorpy.plan.words import Role


def pipesteps(call: Call) -> Stream:
    """Pass the rows on to the report's steps, which follow this one in the plan."""
    return call.stream.relabel(call.schema)


def _steps(call: Call) -> Span:
    return expanded(call.context, call.arguments[0])


COMMAND = Command(
    "PIPESTEPS file.yml(arguments)|file.gorq(arguments)",
    "Run the steps that a report expands to. In a .gorq file, ${name} stands for an argument.",
    pipesteps,
    role=Role.GOR_STEP,
    arguments=(1, 1),
    contract=WHOLE_INPUT._replace(effect=Effect.UNKNOWN).reading(ARGUMENTS),
    expands_to=_steps,
    examples=["gor #dbsnp# | pipesteps reports.yml::Rarest(count=2)"],
)
