"""The DEFLATECOLUMN command, which compresses long cells."""

from __future__ import annotations

import zlib
from base64 import b64encode
from collections.abc import Callable

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command
from gorpy.data.batch import Batch
from gorpy.execution.stream import Stream
from gorpy.expressions.by_value import change_each_value
from gorpy.expressions.expression import blaming_rows
from gorpy.language.columns import one_column
from gorpy.language.scanning import as_bytes
from gorpy.plan.contract import ROW_WISE
from gorpy.plan.words import Option

MARK = "zip::"


def deflatecolumn(call: Call) -> Stream:
    """Compress the column's long cells with zlib, and write them as zip::length::Base64."""
    min_length = call.integer("-m", 100, least=10)

    def deflated(cell: str) -> str:
        if len(cell) < min_length or cell.startswith(MARK):
            return cell
        return f"{MARK}{len(as_bytes(cell))}::{b64encode(zlib.compress(as_bytes(cell))).decode()}"

    return with_cells_changed(call, deflated)


def with_cells_changed(call: Call, change: Callable[[str], str]) -> Stream:
    """Apply a Python function to each cell of the column that the first argument names."""
    column = one_column(call.arguments[0], call.schema)
    if column < call.schema.fixed:
        raise call.misuse("The chromosome and the position cannot be changed.", call.arguments[0])

    def work(batch: Batch) -> Batch:
        with blaming_rows(batch):
            return batch.replaced({column: change_each_value(batch.text(column), change)})

    columns = [*call.schema.columns]
    columns[column] = columns[column].rewritten()._replace(samples=columns[column].samples)  # no value has moved
    return call.stream.transform(call.schema.with_columns(columns, clean=False), work, column)


COMMAND = Command(
    "DEFLATECOLUMN column [-m n]",
    "Compress the column's long cells, as zip::length::Base64. INFLATECOLUMN undoes it.",
    deflatecolumn,
    arguments=(1, 1),
    options=[Option("-m n", "Only cells of at least n characters; 100 by default.")],
    contract=ROW_WISE,
    examples=["gor #genes# | calc Seq refbases(Chrom,gene_start,gene_start+29) | deflatecolumn Seq -m 10 | top 1"],
)
