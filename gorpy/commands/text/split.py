"""The SPLIT command, which splits cells into rows."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command
from gorpy.data.arrays import Ints, bounds_of, rows_where
from gorpy.data.batch import Batch
from gorpy.data.cells import choose_cells, filled
from gorpy.data.lists import Lists
from gorpy.execution.stream import Stream, Task
from gorpy.expressions.patterns import Pattern, pattern_of
from gorpy.kernels.text.cells import Text
from gorpy.kernels.text.substrings import trim
from gorpy.language.columns import column_list
from gorpy.operators.explode import explode, explode_tasks
from gorpy.plan.contract import ROW_WISE
from gorpy.plan.words import Option

SEPARATOR = Option("-s pattern", r"The separator, a regular expression; a comma by default. A bar is '\|'.")


def separator_of(call: Call) -> Pattern:
    """Compile the regular expression of -s, which is a comma by default."""
    return pattern_of(call.cell("-s", b","))


def split(call: Call) -> Stream:
    """Repeat each row once for each piece of its listed cells, with the pieces in the cells' places."""
    schema, separator, fill = call.schema, separator_of(call), call.cell("-e")
    columns = sorted(set(column_list(call.arguments[0], schema)))

    def work(batch: Batch) -> Iterator[Task]:
        batch = batch.fitted()
        pieces = {column: separator.split(batch.text(column)) for column in columns}
        if len(columns) == 1:
            pieces = {column: _trimmed(lists) for column, lists in pieces.items()}
        counts = np.maximum.reduce([np.ones(batch.size, np.int64), *(lists.counts for lists in pieces.values())])

        def build(rows: Ints, places: Ints) -> Batch:
            built = batch.take(rows).replaced({c: _pieces(lists, rows, places, fill) for c, lists in pieces.items()})
            return built.located() if schema.genomic and 1 in columns else built

        shorter = batch.replaced(dict.fromkeys(columns, Text.constant(b"12345678", batch.size)))
        return explode_tasks(bounds_of(counts), shorter.row_bytes(), build)

    changed = (each.calculated(None) if at in columns else each for at, each in enumerate(schema.columns))
    return explode(call.stream, schema.with_columns(changed, clean=False), work, min(columns, default=len(schema)))


def _trimmed(lists: Lists) -> Lists:
    """Trim the pieces of the cells that were split. A cell without a separator stays as it is."""
    trimmed = trim(lists.items)
    if trimmed.byte_count() == lists.items.byte_count():
        return lists
    return lists.holding(choose_cells((lists.counts > 1).repeat(lists.counts), trimmed, lists.items))


def _pieces(lists: Lists, rows: Ints, places: Ints, fill: bytes) -> Text:
    picks = lists.bounds[rows] + places
    present = rows_where(picks < lists.bounds[rows + 1])
    if len(present) == len(rows):
        return lists.items.take(picks)
    return filled(len(rows), present, lists.items.take(picks[present]), fill)


COMMAND = Command(
    "SPLIT columns [options]",
    """A row for each piece of a cell, with the piece in the cell's place.

    The pieces of one column are trimmed. With several columns, row i takes piece i of each, untrimmed.""",
    split,
    arguments=(1, 1),
    options=[SEPARATOR, Option("-e text", "What fills in for a column that has fewer pieces; empty by default.")],
    contract=ROW_WISE,
    examples=["gor #wgsvars# | group 1 -lis -sc PN | split lis_PN | top 4"],
)
