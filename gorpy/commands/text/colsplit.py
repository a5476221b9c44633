"""The COLSPLIT command, which splits a cell into columns."""

from __future__ import annotations

from gorpy.commands.call import Call, integer_of, word_text
from gorpy.commands.declaration import Command
from gorpy.commands.text.split import SEPARATOR, separator_of
from gorpy.data.batch import Batch
from gorpy.data.columns import Column
from gorpy.data.parts import Numbers
from gorpy.execution.stream import Stream
from gorpy.language.columns import one_column
from gorpy.plan.contract import ROW_WISE
from gorpy.plan.words import Option


def colsplit(call: Call) -> Stream:
    """Append the first n pieces of a column's cells, and with -o the number of pieces."""
    schema, separator, fill = call.schema, separator_of(call), call.cell("-m")
    column, count = one_column(call.arguments[0], schema), integer_of(call.arguments[1], 2, 100)
    with_counts = call.has("-o")

    def work(batch: Batch) -> Batch:
        lists = separator.split(batch.text(column), 1 << 62 if with_counts else count + 1)
        totals = [Numbers(lists.counts)] if with_counts else []
        return batch.append(*totals, *(lists.at(place, fill) for place in range(count)))

    suffixes = [str(number) for number in range(1, count + 1)]
    if with_counts:
        suffixes.insert(0, "Cols")
    names = [f"{word_text(call.arguments[2])}_{suffix}" for suffix in suffixes]
    pieces = [Column.of(name)._replace(blank=schema.columns[column].blank) for name in names]
    return call.stream.transform(schema.rebuilt([*schema.columns, *pieces], clean=False), work, len(schema))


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
    contract=ROW_WISE,
    examples=[r"gor #dbsnp# | colsplit AF 2 Part -s '\.' | top 2"],
)
