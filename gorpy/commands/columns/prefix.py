"""The PREFIX command, which puts a prefix before columns' names."""

from __future__ import annotations

from gorpy.commands.call import Call, word_text
from gorpy.commands.declaration import Command
from gorpy.execution.stream import Stream
from gorpy.language.columns import column_list
from gorpy.plan.contract import ROW_WISE


def prefix(call: Call) -> Stream:
    """Rename the listed columns to text_Name, except for the chromosome and position."""
    schema, text = call.schema, word_text(call.arguments[1])
    chosen = set(column_list(call.arguments[0], schema)) - set(range(schema.fixed))
    columns = [each.prefixed(text) if at in chosen else each for at, each in enumerate(schema.columns)]
    return call.stream.relabel(schema.with_columns(columns))


COMMAND = Command(
    "PREFIX columns text",
    "Rename each listed column to text_Name. In GOR the first two are passed over.",
    prefix,
    arguments=(2, 2),
    contract=ROW_WISE,
    examples=["gor #dbsnp# | prefix rsID- known | top 1"],
)
