"""An expression that is evaluated for each item of a list, as in LISTMAP."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gorpy.errors import Place
from gorpy.expressions.declaration import Site
from gorpy.expressions.expression import Condition, Formula
from gorpy.expressions.rows import Failure, Values
from gorpy.kernels.cells import Text
from gorpy.language.scanning import cut, trimmed
from gorpy.streams.arrays import rows_where
from gorpy.streams.batch import Batch, Selection
from gorpy.streams.columns import Numbers
from gorpy.streams.header import ColumnType, Header
from gorpy.streams.lists import Lists
from gorpy.streams.stream import Stream


class ItemExpression:
    """It sees the item as x, perhaps its position as i, and the row's other columns."""

    def __init__(self, site: Site, source: bytes, is_test: bool = False, has_position: bool = True) -> None:
        header, own = site.header, {"x": ColumnType.TEXT} | ({"i": ColumnType.INTEGER} if has_position else {})
        names = [f"({name})" if name.lower() in own else name for name in header.names]
        wider = Header([*names, *own], header.genomic, [*header.types, *own.values()], header.notes)
        place = trimmed(Place.whole(source.decode(errors="surrogateescape")))
        cut(place, ",")  # which refuses brackets that are nested too deep
        kind = Condition if is_test else Formula
        self._expression = kind(place, Stream(site.context, wider, []), site.current, is_inner=True)
        self._expression.prepare()

    def values(self, batch: Batch, lists: Lists) -> Values:
        """For each item: its result as text, or whether it passes."""
        is_test = isinstance(self._expression, Condition)
        if not lists.items.size:
            return np.empty(0, np.bool_) if is_test else lists.items
        owners = lists.owners
        items = batch.fitted().take(owners).append(lists.items, Numbers(lists.places + 1))
        try:
            if isinstance(self._expression, Condition):
                return self._expression.test(items)
            return self._expression.column(items).text()
        except Failure as inner:
            failed, problem = inner.rows, inner.problem
            rows = owners[failed]
            raise Failure(
                rows_where(np.bincount(rows)), lambda row: problem(int(failed[rows.searchsorted(row)])), inner.cure
            ) from None


class JoinedCells(NamedTuple):
    """Some cells of each row as a list, each perhaps put through an expression."""

    columns: Sequence[int]
    separator: bytes
    expression: ItemExpression | None = None

    def text(self, batch: Batch) -> Text:
        if not self.columns:
            return Text.constant(b"", batch.size)
        lists = Lists.split(Selection(self.columns).key(batch), b"\t")
        return (lists.holding(self.expression.values(batch, lists)) if self.expression else lists).joined(
            self.separator
        )
