"""The REPLACE command, which overwrites columns with calculated values."""

from __future__ import annotations

from gorpy.commands.call import Call
from gorpy.commands.declaration import MANY, Command
from gorpy.data.batch import Batch, Selection
from gorpy.errors import ParsingError
from gorpy.execution.stream import Stream
from gorpy.expressions.expression import Formula
from gorpy.language.columns import column_list
from gorpy.language.scanning import cut
from gorpy.plan.contract import CALCULATING


def replace(call: Call) -> Stream:
    """Overwrite the listed columns with expressions, all of which see the row as it came in."""
    schema = call.schema
    listed = column_list(call.arguments[0], schema)
    columns = [column for column in listed if column >= schema.fixed]
    if listed and not columns:
        cure = "Make a new column with CALC, and put it in place with SELECT."
        raise ParsingError("The chromosome and the position cannot be replaced.", cure, call.arguments[0])
    expressions = cut(call.rest(1), ",", keep_empty=True)
    if len(expressions) == 1:
        expressions *= len(columns)
    elif len(expressions) != len(columns):
        raise call.misuse(f"There are {len(columns)} columns but {len(expressions)} expressions.")
    formulas: dict[int, Formula] = {}
    for column, expression in zip(columns, expressions, strict=True):
        formulas.setdefault(column, Formula(expression, call.context, call.schema, current=column))
    # The new columns are appended, and then selected in place of the old.
    appended = {column: len(schema) + at for at, column in enumerate(formulas)}
    selection = Selection(appended.get(column, column) for column in range(len(schema)))

    def work(batch: Batch) -> Batch:
        return batch.append(*(formula.column(batch) for formula in formulas.values())).select(selection)

    replaced = list(schema.columns)
    for column, formula in formulas.items():
        replaced[column] = formula.described(replaced[column])
    return call.stream.transform(
        schema.with_columns(replaced),
        work,
        min(columns, default=len(schema)),
        prepare=[formula.prepare for formula in formulas.values()],
    )


COMMAND = Command(
    "REPLACE columns expression[,expression...]",
    """Overwrite columns, with one expression for all or one for each. In an expression, #rc is the cell being replaced,
    as text. All of them see the row as it came in.""",
    replace,
    arguments=(2, MANY),
    has_expression=True,
    contract=CALCULATING,
    examples=["gor #dbsnp# | replace Ref,Alt lower(#rc) | top 2"],
)
