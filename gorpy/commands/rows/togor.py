"""The TOGOR command, which goes from NOR context to GOR context."""

from __future__ import annotations

from gorpy.commands.declaration import Command
from gorpy.commands.inputs import as_gor
from gorpy.plan.contract import WATCHING, Order
from gorpy.plan.words import Role

COMMAND = Command(
    "TOGOR",
    "Go on in GOR context, with the first two columns as chromosome and position. Nothing is sorted or checked.",
    lambda call: as_gor(call.stream),
    role=Role.NOR_STEP,
    contract=WATCHING._replace(order=Order.UNKNOWN),
    examples=["nor #genes# | select Chrom,gene_end,Gene_Symbol | togor | sort genome | top 2"],
)
