"""The REGSEL command, which extracts the groups of a regular expression into columns."""

from __future__ import annotations

from gorpy.commands.call import Call, word_text
from gorpy.commands.declaration import Command
from gorpy.data.batch import Batch
from gorpy.data.cells import choose_cells
from gorpy.data.column_types import ColumnType
from gorpy.data.columns import Column
from gorpy.execution.stream import Stream
from gorpy.expressions.patterns import pattern_of
from gorpy.kernels.text.cells import Text
from gorpy.language.columns import one_column
from gorpy.plan.contract import ROW_WISE
from gorpy.plan.words import Option


def regsel(call: Call) -> Stream:
    """Append a column for each name, with a group of the pattern's first match in the cell."""
    schema, names, fill = call.schema, word_text(call.arguments[0]).split(","), call.cell("-e")
    column, pattern = one_column(call.arguments[1], schema), pattern_of(word_text(call.arguments[2]))
    named, count = pattern.python.groupindex, pattern.python.groups
    numbers = [named[name] for name in names] if named.keys() >= set(names) else [*range(1, len(names) + 1)]

    def work(batch: Batch) -> Batch:
        fills = Text.constant(fill, batch.size)
        if max(numbers) <= count:
            matched, groups = pattern.groups(batch.text(column), numbers, False, b"null")
            return batch.append(*(choose_cells(matched, group, fills) for group in groups))
        if (matched := pattern.test(batch.text(column), whole=False)).any():
            raise batch.error(
                int(matched.argmax()), f"There are {len(names)} names, but the pattern has {count} groups."
            )
        return batch.append(*[fills] * len(names))

    kind, blank = ColumnType.TEXT if schema.is_typed else None, schema.columns[column].blank
    wider = schema.with_columns(
        [*schema.columns, *(Column(name, name, kind, blank=blank) for name in names)], clean=False
    )
    return call.stream.transform(wider, work, len(schema))


COMMAND = Command(
    "REGSEL names column pattern [-e text]",
    """Append a column for each name, with a group of the regular expression's first match in the cell.

    If every name is that of a group (?<name>...), those are used; otherwise groups 1, 2 and so on. A group that took no
    part in the match gives null.""",
    regsel,
    arguments=(3, 3),
    options=[Option("-e text", "What the new cells hold where there is no match; empty by default.")],
    contract=ROW_WISE,
    examples=[r"gor #genes# | regsel Stem,Number Gene_Symbol '([A-Z]+)(\d+)' | top 2"],
)
