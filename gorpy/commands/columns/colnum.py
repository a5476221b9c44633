"""The COLNUM command, which shows the columns' numbers."""

from __future__ import annotations

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command
from gorpy.data.batch import Batch
from gorpy.data.cells import concat_cells
from gorpy.execution.stream import Stream
from gorpy.formats.base.nor_columns import with_hidden
from gorpy.plan.contract import ROW_WISE


def colnum(call: Call) -> Stream:
    """Wrap names and cells in their column's number, as in 3(A)."""
    stream = call.stream if call.schema.genomic else with_hidden(call.stream)
    first, *others = stream.schema.names

    def work(batch: Batch) -> Batch:
        cells = [
            concat_cells(b"%d(" % (column + 1), batch.text(column), b")") for column in range(2, len(stream.schema))
        ]
        return Batch(batch.size, [*batch.between(0, 2), *cells], batch.origin)

    names = [first, *(f"{number}({name})" for number, name in enumerate(others, 2))]
    return stream.transform(call.schema.rebuilt(names, clean=False), work, call.schema.fixed)


COMMAND = Command(
    "COLNUM",
    "Show the columns' numbers, by rewriting names and cells as 3(A). In NOR, the two hidden columns come first.",
    colnum,
    contract=ROW_WISE,
    examples=["gor #dbsnp# | colnum | top 1"],
)
