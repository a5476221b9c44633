"""The TOGOR command, which goes from NOR context to GOR context."""

from __future__ import annotations

from gorpy.commands.declaration import Command, Role
from gorpy.commands.inputs import as_gor

COMMAND = Command(
    "TOGOR",
    "Go on in GOR context, with the first two columns as chromosome and position. Nothing is sorted or checked.",
    lambda call: as_gor(call.stream),
    role=Role.NOR_STEP,
    examples=["nor #genes# | select Chrom,gene_end,Gene_Symbol | togor | sort genome | top 2"],
)
