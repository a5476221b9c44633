"""The VERIFYCOLTYPE command, which checks cells against their columns' types."""

from __future__ import annotations

from collections.abc import Iterator

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command
from gorpy.data.batch import Batch
from gorpy.data.column_types import ColumnType
from gorpy.data.numbers import as_integers
from gorpy.errors import excerpt
from gorpy.execution.stream import Stream
from gorpy.kernels.numbers.parsing import CellKind
from gorpy.plan.contract import WATCHING

MISFITS = {
    ColumnType.INTEGER: 255 & ~(CellKind.integer | CellKind.empty),
    ColumnType.LONG: CellKind.decimal | CellKind.gap | CellKind.other,
    ColumnType.DOUBLE: CellKind.gap | CellKind.other,
}


def verifycoltype(call: Call) -> Stream:
    """Pass rows on, and fail at the first cell that does not fit its column's numeric type."""
    schema = call.schema

    def first_misfit(batch: Batch) -> tuple[Batch, tuple[int, int] | None]:
        misfits = [
            (row, column)
            for column in range(schema.fixed, len(schema))
            if schema.type_of(column) in MISFITS
            for row in as_integers(batch.text(column)).rows(MISFITS[schema.type_of(column)])[:1].tolist()
        ]
        return batch, min(misfits, default=None)

    def batches() -> Iterator[Batch]:
        passed = 0
        for batch, misfit in call.stream.each(first_misfit):
            if misfit:
                row, column = misfit
                yield batch.slice(0, row)
                raise batch.error(
                    row,
                    f"In row {passed + row + 1}, '{excerpt(batch.text(column)[row])}' does not fit "
                    f"column {schema.names[column]}, whose type is {schema.type_of(column).letter}.",
                )
            passed += batch.size
            yield batch

    return call.stream.derive(schema, batches())


COMMAND = Command(
    "VERIFYCOLTYPE",
    "Pass rows on, and fail at the first cell that does not fit its column's type. Empty cells fit.",
    verifycoltype,
    contract=WATCHING._replace(needs_types=True),
    examples=["gor #dbsnp# | verifycoltype | top 1"],
)
