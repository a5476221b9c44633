"""The NORCMD command, which reads a program's output in NOR context."""

from __future__ import annotations

from gorpy.commands.outside import cmd
from gorpy.plan.words import Role

COMMAND = cmd.COMMAND._replace(
    usage="NORCMD [options] {program arguments}",
    help="Read what a program prints, in NOR context. See CMD.",
    body=lambda call: cmd.as_source(call, genomic=False),
    role=Role.SOURCE,
    options=cmd.SOURCE_OPTIONS,
    examples=["norcmd {head -3 genes.gor}"],
)
