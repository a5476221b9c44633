"""The LEFTWHERE command, which filters the output of a left join without losing a left row."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gorpy.commands.call import Call
from gorpy.commands.declaration import MANY, Command
from gorpy.data.arrays import Bools, Ints, rows_where
from gorpy.data.batch import Batch, Selection
from gorpy.data.filled import Filled
from gorpy.errors import ParsingError
from gorpy.execution.blanks import before_filling
from gorpy.execution.stream import Stream
from gorpy.expressions.expression import Condition
from gorpy.kernels.text.cells import Text
from gorpy.kernels.text.strings import equal
from gorpy.language.columns import one_column
from gorpy.plan.contract import BY_POSITION
from gorpy.plan.words import Option, Role


def leftwhere(call: Call) -> Stream:
    """Keep the rows that meet the condition, and one filled-in row for each left row that has none of those."""
    schema = call.schema
    width = one_column(call.arguments[0], schema) + 1
    if not 2 <= width < len(schema):
        raise ParsingError(
            "The last left column must be the position or after it, and not the last of all.", "", call.arguments[0]
        )
    stream = call.stream if call.cell("-e") else before_filling(call.stream, range(width, len(schema)))
    condition = Condition(call.rest(1), call.context, call.schema)
    left, right = Selection(range(width)), Selection(range(width, len(schema)))
    fill = call.cell("-e")

    def rows(batch: Batch, chosen: Ints, passing: Bools) -> Batch:
        batch = batch.take(chosen)
        real = batch.take(rows_where(passing[chosen]))
        cells = Filled(Batch(real.size, right.parts(real)), passing[chosen], fill, right.width)
        return batch.select(left).append(cells)

    def batches() -> Iterator[Batch]:
        condition.prepare()
        last_key = None
        owed = None  # the row to give for the last group, unless a later row of it passes
        for batch, keys, passing in stream.each(lambda batch: (batch, left.key(batch), condition.test(batch))):
            starts = _group_starts(keys)
            has_none = ~np.logical_or.reduceat(passing, starts)
            if keys[0] == last_key:
                has_none[0] &= owed is not None
            elif owed:
                yield owed
            chosen = passing.copy()
            chosen[starts[:-1][has_none[:-1]]] = True
            yield rows(batch, rows_where(chosen), passing)
            last_key, owed = keys[keys.size - 1], rows(batch, starts[-1:], passing) if has_none[-1] else None
        if owed:
            yield owed

    filled_in = [each.filled_in() if call.cell("-e") else each for each in stream.schema.columns[width:]]
    return call.stream.derive(schema.with_columns([*schema.columns[:width], *filled_in], clean=False), batches())


def _group_starts(keys: Text) -> Ints:
    return np.append(0, 1 + rows_where(~equal(keys.slice(0, keys.size - 1), keys.slice(1, keys.size))))


COMMAND = Command(
    "LEFTWHERE column condition [-e text]",
    """Filter the output of a left join without losing a left row. The column is the last of the left side.

    Neighbouring rows that are equal up to that column are a group. Those that meet the condition are passed on; if none
    does, one row is made of the group's cells, with the later columns empty.""",
    leftwhere,
    role=Role.GOR_STEP,
    arguments=(2, MANY),
    options=[Option("-e text", "What fills the later columns of such a row.")],
    has_expression=True,
    contract=BY_POSITION._replace(needs_order=False, needs_types=True),
    examples=["gor #genes# | join -segsnp -l -r #dbsnp# | leftwhere Gene_Symbol AF > 0.45 -e none | top 3"],
)
