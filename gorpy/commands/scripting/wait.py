"""The WAIT command, which slows a query down."""

from __future__ import annotations

import time

from gorpy.commands.call import Call, integer_of
from gorpy.commands.declaration import Command
from gorpy.data.batch import Batch
from gorpy.execution.seeker import ALL_COLUMNS
from gorpy.execution.stream import Pace, Stream
from gorpy.plan.contract import WATCHING


def wait(call: Call) -> Stream:
    """Pass rows on one at a time, sleeping before each."""
    seconds = integer_of(call.arguments[0], 0, 10**12) / 1000

    def delayed(batch: Batch) -> Batch:
        time.sleep(seconds)
        return batch

    return call.stream.transform(call.schema, delayed, ALL_COLUMNS)


COMMAND = Command(
    "WAIT milliseconds",
    "Sleep before each row.",
    wait,
    arguments=(1, 1),
    contract=WATCHING._replace(pace=Pace.ROW_BY_ROW),
    examples=["gor #genes# | top 2 | wait 10"],
)
