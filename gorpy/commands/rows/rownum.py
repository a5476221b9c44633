"""The ROWNUM command, which numbers rows."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command
from gorpy.data.batch import Batch, Selection
from gorpy.data.column_types import ColumnType
from gorpy.data.parts import Numbers
from gorpy.execution.seeker import PassThroughSeeker
from gorpy.execution.stream import Stream
from gorpy.kernels.numbers.arithmetic import number_rows
from gorpy.kernels.relational.keys import KeyTable
from gorpy.operators.aggregate.aggregates import Counts
from gorpy.plan.contract import COUNTING
from gorpy.plan.words import Option


def rownum(call: Call) -> Stream:
    """Append each row's number, counted from 1 over the whole input or within its -gc key."""
    keys = Selection(call.columns("-gc"))

    def batches() -> Iterator[Batch]:
        table, counts = KeyTable(), Counts()
        for batch, cells in call.stream.each(lambda batch: (batch.fitted(), keys.key(batch))):
            groups = table.add(cells) if keys.width else np.zeros(batch.size, np.int64)
            yield batch.append(Numbers(number_rows(groups, counts.counts(max(table.size, 1)))))

    wider = call.schema.appended(["rownum"], [ColumnType.INTEGER if call.schema.is_typed else None])
    return call.stream.derive(wider, batches(), PassThroughSeeker([call.stream.seeker], 2))


COMMAND = Command(
    "ROWNUM [-gc columns]",
    "Append rownum, which counts the rows from 1.",
    rownum,
    options=[Option("-gc columns", "Count for each key by itself, over the whole input.")],
    contract=COUNTING,
    examples=["gor #wgsvars# | rownum -gc PN | top 4"],
)
