from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gorpy.commands.call import Call, integer_of
from gorpy.commands.declaration import Command, Option
from gorpy.kernels.moments import where_right
from gorpy.kernels.running import Moving
from gorpy.language.columns import one_column
from gorpy.streams.batch import Batch
from gorpy.streams.columns import Numbers
from gorpy.streams.header import ColumnType
from gorpy.streams.seeker import Through
from gorpy.streams.stream import Stream

SUFFIXES = {"-sum": "sum", "-ave": "average", "-std": "std", "-var": "variance"}


def collect(call: Call) -> Stream:
    header, flags = call.header, [flag for flag in SUFFIXES if call.has(flag)]
    column, size = one_column(call.arguments[0], header), integer_of(call.arguments[1], 4, 100_000_000)
    if not flags:
        raise call.misuse("At least one of -sum, -ave, -std and -var is needed.")
    name = header.names[column]

    def batches() -> Iterator[Batch]:
        window = Moving(size)
        for batch, values in call.stream.each(lambda batch: (batch.fitted(), batch.doubles(column, name))):
            counts, running_sums, accurate_sums, variances = window.add(values)
            sums = where_right(running_sums, accurate_sums)
            results = {"-sum": sums, "-ave": sums / counts, "-std": np.sqrt(variances), "-var": variances}
            yield batch.append(*(Numbers(results[flag]) for flag in flags))

    wider = header.extended(
        [f"{name}_{SUFFIXES[flag]}" for flag in flags], [ColumnType.DOUBLE] * len(flags), clean=False
    )
    return call.stream.derive(wider, batches(), Through([call.stream.seeker], 2, skippable=False))


COMMAND = Command(
    "COLLECT column n [options]",
    "Append statistics of the column over this row and the n-1 before it. The window runs on across chromosomes.",
    collect,
    arguments=(2, 2),
    options=[
        Option("-sum", "Column_sum."),
        Option("-ave", "Column_average."),
        Option("-std", "Column_std, dividing by the number of rows."),
        Option("-var", "Column_variance."),
    ],
    examples=["gor #wgsvars# | select 1,2,Depth | collect Depth 4 -sum -ave | top 5"],
)
