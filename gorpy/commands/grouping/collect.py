"""The COLLECT command, which calculates statistics over a moving window of rows."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gorpy.commands.call import Call, integer_of
from gorpy.commands.declaration import Command
from gorpy.data.batch import Batch
from gorpy.data.column_types import ColumnType
from gorpy.data.columns import Column
from gorpy.data.parts import Numbers
from gorpy.execution.seeker import PassThroughSeeker
from gorpy.execution.stream import Stream
from gorpy.kernels.numbers.moments import plain_where_accurate
from gorpy.kernels.numbers.running import MovingWindow
from gorpy.language.columns import one_column
from gorpy.plan.contract import WHOLE_INPUT
from gorpy.plan.words import Option

SUFFIXES = {"-sum": "sum", "-ave": "average", "-std": "std", "-var": "variance"}


def collect(call: Call) -> Stream:
    """Append the chosen statistics of a column over each row and the n-1 rows before it."""
    schema, flags = call.schema, [flag for flag in SUFFIXES if call.has(flag)]
    column, size = one_column(call.arguments[0], schema), integer_of(call.arguments[1], 4, 100_000_000)
    if not flags:
        raise call.misuse("At least one of -sum, -ave, -std and -var is needed.")
    name = schema.names[column]

    def batches() -> Iterator[Batch]:
        window = MovingWindow(size)
        for batch, values in call.stream.each(lambda batch: (batch.fitted(), batch.doubles(column, name))):
            counts, running_sums, accurate_sums, variances = window.add(values)
            sums = plain_where_accurate(running_sums, accurate_sums)
            results = {"-sum": sums, "-ave": sums / counts, "-std": np.sqrt(variances), "-var": variances}
            yield batch.append(*(Numbers(results[flag]) for flag in flags))

    kind, blank = ColumnType.DOUBLE if schema.is_typed else None, schema.columns[column].blank
    added = (Column.of(f"{name}_{SUFFIXES[flag]}", kind)._replace(blank=blank) for flag in flags)
    wider = schema.with_columns([*schema.columns, *added], clean=False)
    return call.stream.derive(wider, batches(), PassThroughSeeker([call.stream.seeker], 2))


COMMAND = Command(
    "COLLECT column n [options]",
    """Append statistics of the column over this row and the n-1 before it. The window runs on across chromosomes.

    They are NaN for as long as the window holds a gap, a blank or a NaN. To pass over such rows, put WHERE first.""",
    collect,
    arguments=(2, 2),
    options=[
        Option("-sum", "Column_sum."),
        Option("-ave", "Column_average."),
        Option("-std", "Column_std, dividing by the number of rows."),
        Option("-var", "Column_variance."),
    ],
    contract=WHOLE_INPUT,
    examples=["gor #wgsvars# | select 1,2,Depth | collect Depth 4 -sum -ave | top 5"],
)
