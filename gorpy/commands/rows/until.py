"""The UNTIL command, which stops at a condition."""

from __future__ import annotations

from collections.abc import Iterator

from gorpy.commands.call import Call
from gorpy.commands.declaration import MANY, Command
from gorpy.data.batch import Batch
from gorpy.execution.stream import Stream
from gorpy.expressions.expression import Condition
from gorpy.plan.contract import COUNTING


def until(call: Call) -> Stream:
    """Keep the rows before the first that meets the condition, and then stop reading."""
    condition = Condition(call.rest(0), call.context, call.schema)

    def batches() -> Iterator[Batch]:
        condition.prepare()
        for batch, holds in call.stream.each(lambda batch: (batch, condition.test(batch))):
            if holds.any():
                yield batch.slice(0, int(holds.argmax()))
                return
            yield batch

    return call.stream.derive(call.schema, batches())


COMMAND = Command(
    "UNTIL condition",
    "The rows before the first for which the condition is true. Nothing more is read after it.",
    until,
    arguments=(1, MANY),
    has_expression=True,
    contract=COUNTING._replace(needs_types=True),
    examples=["gor #dbsnp# | until Pos > 500"],
)
