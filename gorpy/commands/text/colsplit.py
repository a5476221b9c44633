from __future__ import annotations

from gorpy.commands.call import Call, integer_of, value_of
from gorpy.commands.declaration import Command, Option
from gorpy.commands.text.split import SEPARATOR, separator_of
from gorpy.data.batch import Batch
from gorpy.data.parts import Numbers
from gorpy.execution.stream import Stream
from gorpy.language.columns import one_column


def colsplit(call: Call) -> Stream:
    schema, separator, fill = call.schema, separator_of(call), call.cell("-m")
    column, count = one_column(call.arguments[0], schema), integer_of(call.arguments[1], 2, 100)
    counts = call.has("-o")

    def work(batch: Batch) -> Batch:
        lists = separator.split(batch.text(column), 1 << 62 if counts else count + 1)
        return batch.append(*[Numbers(lists.counts)] * counts, *(lists.at(place, fill) for place in range(count)))

    names = [
        f"{value_of(call.arguments[2])}_{suffix}" for suffix in ["Cols"] * counts + [*map(str, range(1, count + 1))]
    ]
    return call.stream.transform(schema.named_as_given(schema.names + names), work, len(schema))


COMMAND = Command(
    "COLSPLIT column n prefix [options]",
    "Append the first n pieces of a cell, as prefix_1, prefix_2 and so on. n is from 2 to 100.",
    colsplit,
    arguments=(3, 3),
    options=[
        SEPARATOR,
        Option("-m text", "What stands for a missing piece; empty by default."),
        Option("-o", "Put prefix_Cols, the number of pieces, before them."),
    ],
    examples=[r"gor #dbsnp# | colsplit AF 2 Part -s '\.' | top 2"],
)
