from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command, Option
from gorpy.kernels.arithmetic import number_rows
from gorpy.kernels.keys import KeyTable
from gorpy.streams.aggregates import Counts
from gorpy.streams.batch import Batch, Selection
from gorpy.streams.columns import Numbers
from gorpy.streams.header import ColumnType
from gorpy.streams.seeker import Through
from gorpy.streams.stream import Stream


def rownum(call: Call) -> Stream:
    keys = Selection(call.columns("-gc"))

    def batches() -> Iterator[Batch]:
        table, counts = KeyTable(), Counts()
        for batch, cells in call.stream.each(lambda batch: (batch.fitted(), keys.key(batch))):
            groups = table.add(cells) if keys.width else np.zeros(batch.size, np.int64)
            yield batch.append(Numbers(number_rows(groups, counts.counts(max(table.size, 1)))))

    wider = call.header.extended(["rownum"], [ColumnType.INTEGER])
    return call.stream.derive(wider, batches(), Through([call.stream.seeker], 2, skippable=False))


COMMAND = Command(
    "ROWNUM [-gc columns]",
    "Append rownum, which counts the rows from 1.",
    rownum,
    options=[Option("-gc columns", "Count for each key by itself, over the whole input.")],
    examples=["gor #wgsvars# | rownum -gc PN | top 4"],
)
