from __future__ import annotations

from collections.abc import Iterator

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command
from gorpy.errors import shown
from gorpy.kernels.numbers import Kind
from gorpy.streams.batch import Batch
from gorpy.streams.columns import as_integers
from gorpy.streams.header import ColumnType
from gorpy.streams.stream import Stream

MISFITS = {
    ColumnType.INTEGER: 255 & ~(Kind.integer | Kind.empty),
    ColumnType.LONG: Kind.decimal | Kind.gap | Kind.other,
    ColumnType.DOUBLE: Kind.gap | Kind.other,
}


def verifycoltype(call: Call) -> Stream:
    header = call.header

    def first_misfit(batch: Batch) -> tuple[Batch, tuple[int, int] | None]:
        misfits = [
            (row, column)
            for column in range(header.fixed, len(header))
            if header.type_of(column) in MISFITS
            for row in as_integers(batch.text(column)).rows(MISFITS[header.type_of(column)])[:1].tolist()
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
                    f"In row {passed + row + 1}, '{shown(batch.text(column)[row])}' does not fit "
                    f"column {header.names[column]}, whose type is {header.type_of(column).letter}.",
                )
            passed += batch.size
            yield batch

    return call.stream.derive(header, batches())


COMMAND = Command(
    "VERIFYCOLTYPE",
    "Pass rows on, and fail at the first cell that does not fit its column's type. Empty cells fit.",
    verifycoltype,
    needs_types=True,
    examples=["gor #dbsnp# | verifycoltype | top 1"],
)
