"""The SKIP command, which drops the first rows."""

from __future__ import annotations

from collections.abc import Iterator

from gorpy.commands.call import Call, integer_of
from gorpy.commands.declaration import Command
from gorpy.data.batch import Batch
from gorpy.execution.seeker import ALL_COLUMNS, PassThroughSeeker
from gorpy.execution.stream import Stream
from gorpy.plan.contract import COUNTING


def skip(call: Call) -> Stream:
    """Pass on all but the first n rows."""

    def batches(unwanted: int) -> Iterator[Batch]:
        for batch in call.stream.batches():
            if unwanted < batch.size:
                yield batch.slice(max(unwanted, 0), batch.size)
            unwanted -= batch.size

    count = integer_of(call.arguments[0]) if call.arguments else 1
    return call.stream.derive(call.schema, batches(count), PassThroughSeeker([call.stream.seeker], ALL_COLUMNS))


COMMAND = Command(
    "SKIP [n]",
    "All but the first n rows; n is 1 by default.",
    skip,
    arguments=(0, 1),
    contract=COUNTING,
    examples=["gor #genes# | skip 2 | top 2"],
)
