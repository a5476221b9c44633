"""The VALIDATECOLUMNS command, which checks the length of rows."""

from __future__ import annotations

from gorpy.commands.call import Call, word_text
from gorpy.commands.declaration import Command
from gorpy.data.batch import Batch
from gorpy.errors import RowError
from gorpy.execution.seeker import ALL_COLUMNS
from gorpy.execution.stream import Stream
from gorpy.plan.contract import WATCHING
from gorpy.plan.words import Option


def validatecolumns(call: Call) -> Stream:
    """Pass rows on, and fail at the first of the wrong length, with the label before the message."""
    call.integer("-n", 1, least=1)

    def work(batch: Batch) -> Batch:
        try:
            return batch.fitted()
        except RowError as error:
            error.problem = "".join(f"{word_text(label)}: " for label in call.arguments) + error.problem
            raise

    return call.stream.transform(call.schema.rebuilt(call.schema.columns), work, ALL_COLUMNS)


COMMAND = Command(
    "VALIDATECOLUMNS [label] [-n n]",
    "Pass rows on, and fail at the first that has more or fewer cells than the header. The message quotes the label.",
    validatecolumns,
    arguments=(0, 1),
    options=[Option("-n n", "Accepted; every row is checked, and not only every nth.")],
    contract=WATCHING,
    examples=["nor #genes# | validatecolumns genes | top 2"],
)
