"""The COLTYPE command, which shows the columns' types."""

from __future__ import annotations

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command
from gorpy.data.batch import Batch
from gorpy.execution.stream import Stream
from gorpy.kernels.text.building import side_by_side
from gorpy.kernels.text.cells import Text
from gorpy.plan.contract import CALCULATING


def coltype(call: Call) -> Stream:
    """Wrap each cell but the chromosome and position in the letter of its column's type, as in I(5)."""
    schema = call.schema

    def labelled(batch: Batch, column: int) -> Text:
        opening = Text.constant(f"{schema.type_of(column).letter}(".encode(), batch.size)
        return side_by_side([opening, batch.text(column), Text.constant(b")", batch.size)], False)

    def work(batch: Batch) -> Batch:
        cells = [labelled(batch, column) for column in range(schema.fixed, len(schema))]
        return Batch(batch.size, [*batch.between(0, schema.fixed), *cells], batch.origin)

    wrapped = (each.without_role().calculated(None) for each in schema.columns[schema.fixed :])
    return call.stream.transform(schema.rebuilt([*schema.columns[: schema.fixed], *wrapped]), work, schema.fixed)


COMMAND = Command(
    "COLTYPE",
    "Show the columns' types, by rewriting each cell as I(5), L(5), D(0.5) or S(text).",
    coltype,
    contract=CALCULATING,
    examples=["gor #dbsnp# | coltype | top 1"],
)
