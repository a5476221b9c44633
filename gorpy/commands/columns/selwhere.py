"""The SELWHERE command, which chooses columns by a condition on their names and numbers."""

from __future__ import annotations

import re

from gorpy.commands.call import Call
from gorpy.commands.declaration import MANY, Command
from gorpy.data.arrays import rows_where
from gorpy.data.batch import Batch, Selection
from gorpy.data.column_types import ColumnType
from gorpy.data.schema import Schema
from gorpy.errors import ParsingError
from gorpy.execution.stream import Stream
from gorpy.expressions.expression import Condition
from gorpy.language.scanning import QUOTED, as_bytes
from gorpy.plan.contract import ROW_WISE


def selwhere(call: Call) -> Stream:
    """Keep the columns that meet the condition, which is tested on a table with a row for each column."""
    schema = call.schema
    table = Schema.of(["colname", "colnum"], False, [ColumnType.TEXT, ColumnType.INTEGER])
    # Here ~ minds case, as LIKE does.
    text = re.sub(rf"{QUOTED}|~", lambda found: " like " if found[0] == "~" else found[0], call.rest(0).text)
    condition = Condition(call.span.with_text(text.strip()), call.context, table)
    first = 3 - schema.fixed  # NOR's hidden columns are counted
    rows = [(as_bytes(name), b"%d" % number) for number, name in enumerate(schema.names, first)]
    columns = rows_where(condition.test(Batch.of(rows))).tolist() if rows else []
    if columns[: schema.fixed] != list(range(schema.fixed)):
        raise ParsingError("The condition must keep the chromosome and the position.", "Add: or colnum <= 2")
    selection = Selection(columns)
    narrower = schema.rebuilt(schema.pick(columns), clean=False)
    return call.stream.transform(narrower, lambda batch: batch.select(selection), schema.fixed)


COMMAND = Command(
    "SELWHERE condition",
    """The columns for which the condition is true. It sees each one's name as colname, and its number as colnum.

    In NOR the first column has the number 3. Unlike in WHERE, ~ minds case.""",
    selwhere,
    arguments=(1, MANY),
    has_expression=True,
    contract=ROW_WISE,
    examples=["gor #dbsnp# | selwhere colnum <= 2 or colname ~ 'A*' | top 2"],
)
