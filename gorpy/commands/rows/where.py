"""The WHERE command, which filters rows by a condition."""

from __future__ import annotations

from gorpy.commands.call import Call
from gorpy.commands.declaration import MANY, Command
from gorpy.execution.seeker import ALL_COLUMNS
from gorpy.execution.stream import Stream
from gorpy.expressions.expression import Condition
from gorpy.plan.contract import CALCULATING


def where(call: Call) -> Stream:
    """Keep the rows for which the condition is true."""
    condition = Condition(call.rest(0), call.context, call.schema)
    return call.stream.transform(
        call.schema, lambda batch: batch.filter(condition.test(batch)), ALL_COLUMNS, prepare=[condition.prepare]
    )


COMMAND = Command(
    "WHERE condition",
    "The rows for which the condition is true.",
    where,
    arguments=(1, MANY),
    has_expression=True,
    contract=CALCULATING,
    examples=["gor #dbsnp# | where AF < 0.01 and Ref = 'A' | top 3"],
)
