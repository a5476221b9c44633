from __future__ import annotations

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command
from gorpy.kernels.cells import Text
from gorpy.kernels.render import side_by_side
from gorpy.streams.batch import Batch
from gorpy.streams.stream import Stream


def coltype(call: Call) -> Stream:
    header = call.header

    def labelled(batch: Batch, column: int) -> Text:
        opening = Text.constant(f"{header.type_of(column).letter}(".encode(), batch.size)
        return side_by_side([opening, batch.text(column), Text.constant(b")", batch.size)], False)

    def work(batch: Batch) -> Batch:
        cells = [labelled(batch, column) for column in range(header.fixed, len(header))]
        return Batch(batch.size, [*batch.between(0, header.fixed), *cells], batch.origin)

    return call.stream.transform(header.changed(header.names), work, header.fixed)


COMMAND = Command(
    "COLTYPE",
    "Show the columns' types, by rewriting each cell as I(5), L(5), D(0.5) or S(text).",
    coltype,
    needs_types=True,
    examples=["gor #dbsnp# | coltype | top 1"],
)
