"""The PIPESTEPS command, which runs steps that are kept in a report file."""

from __future__ import annotations

import re

from gorpy.commands.binding import bind
from gorpy.commands.call import Call
from gorpy.commands.declaration import Command, Role
from gorpy.commands.reports import expanded
from gorpy.execution.stream import Stream


def pipesteps(call: Call) -> Stream:
    """Expand the report in the argument, and bind its steps to the input."""
    steps = expanded(call.context, call.arguments[0])
    leading_pipe = re.match(r"\s*\|?", steps.text)
    assert leading_pipe
    return bind(call.context, steps.part(leading_pipe.end()), call.within, call.stream)


COMMAND = Command(
    "PIPESTEPS file.yml(arguments)|file.gorq(arguments)",
    "Run the steps that a report expands to. In a .gorq file, ${name} stands for an argument.",
    pipesteps,
    role=Role.GOR_STEP,
    arguments=(1, 1),
    examples=["gor #dbsnp# | pipesteps reports.yml::Rarest(count=2)"],
)
