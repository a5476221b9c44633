"""The COUNTROWS command, which reports the number of rows."""

from __future__ import annotations

import sys
from collections.abc import Iterator

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command
from gorpy.data.batch import Batch
from gorpy.execution.stream import Stream
from gorpy.plan.contract import COUNTING
from gorpy.plan.words import Role


def countrows(call: Call) -> Stream:
    """Pass rows on, and print their number on standard error when the query ends."""
    count = 0

    def batches() -> Iterator[Batch]:
        nonlocal count
        for batch in call.stream.batches():
            count += batch.size
            yield batch

    call.context.before_finish(lambda: print(f"COUNTROWS: {count}", file=sys.stderr))
    return call.stream.derive(call.schema, batches())


COMMAND = Command(
    "COUNTROWS",
    "Pass rows on, and at the end print their number on standard error.",
    countrows,
    role=Role.NOR_STEP,
    contract=COUNTING,
    examples=["nor pedigree.tsv | countrows"],
)
