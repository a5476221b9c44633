"""The GORCMD command, which reads a program's output in GOR context."""

from __future__ import annotations

from gorpy.commands.outside import cmd
from gorpy.plan.words import Role

COMMAND = cmd.COMMAND._replace(
    usage="GORCMD [options] {program arguments}",
    help="Read what a program prints, in GOR context. See CMD.",
    body=lambda call: cmd.as_source(call, genomic=True),
    role=Role.SOURCE,
    options=cmd.SOURCE_OPTIONS,
    examples=["gorcmd {head -3 genes.gor}"],
)
