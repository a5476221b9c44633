from __future__ import annotations

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command
from gorpy.formats.nor_columns import with_hidden
from gorpy.streams.batch import Batch
from gorpy.streams.columns import glued
from gorpy.streams.stream import Stream


def colnum(call: Call) -> Stream:
    stream = call.stream if call.header.genomic else with_hidden(call.stream)
    first, *others = stream.header.names

    def work(batch: Batch) -> Batch:
        cells = [glued(b"%d(" % (column + 1), batch.text(column), b")") for column in range(2, len(stream.header))]
        return Batch(batch.size, [*batch.between(0, 2), *cells], batch.origin)

    names = [first, *(f"{number}({name})" for number, name in enumerate(others, 2))]
    return stream.transform(call.header.named_as_given(names), work, call.header.fixed)


COMMAND = Command(
    "COLNUM",
    "Show the columns' numbers, by rewriting names and cells as 3(A). In NOR, the two hidden columns come first.",
    colnum,
    examples=["gor #dbsnp# | colnum | top 1"],
)
