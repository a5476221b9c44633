"""Functions that take an expression or a list of columns in quotes."""

from __future__ import annotations

import os

import numpy as np

from gorpy.data.arrays import Ints
from gorpy.data.lists import Lists
from gorpy.errors import Span, excerpt
from gorpy.expressions.declaration import CallSite, Function
from gorpy.expressions.functions.lists import with_separator
from gorpy.expressions.items import ItemExpression, JoinedCells
from gorpy.expressions.rows import RowSelection, fail_where
from gorpy.expressions.splitting import split_dropping_last_empty
from gorpy.kernels.text.cells import Text
from gorpy.kernels.text.strings import character_counts
from gorpy.kernels.text.substrings import chunks
from gorpy.language.columns import column_list


def mapped(expression: ItemExpression, rows: RowSelection, text: Text, separator: Text | bytes = b",") -> Text:
    """Replace each item of each list by the expression's value for it."""
    lists = split_dropping_last_empty(text, separator)
    return lists.holding(expression.values(rows.batch, lists)).joined(separator)


def filtered(condition: ItemExpression, rows: RowSelection, text: Text, separator: Text | bytes = b",") -> Text:
    """Keep the items of each list that meet the condition."""
    lists = split_dropping_last_empty(text, separator)
    return lists.filter(condition.values(rows.batch, lists)).joined(separator)


def filtered_by_partner(
    condition: ItemExpression, rows: RowSelection, text: Text, partners: Text, separator: Text | bytes = b","
) -> Text:
    """Keep the items whose partner, at the same position of a second list, meets the condition."""
    lists, others = split_dropping_last_empty(text, separator), split_dropping_last_empty(partners, separator)
    counts = np.minimum(lists.counts, others.counts)
    return lists.first(counts).filter(condition.values(rows.batch, others.first(counts))).joined(separator)


def mapped_pieces(expression: ItemExpression, rows: RowSelection, text: Text, sizes: Ints, separator: Text) -> Text:
    """Cut each cell into pieces of `sizes` characters, and list the expression's value for each piece."""
    fail_where(
        (sizes < 1) | (character_counts(text) % np.maximum(sizes, 1) > 0),
        lambda row: f"'{excerpt(text[row])}' cannot be cut into pieces of {sizes[row]} characters",
    )
    lists = Lists(*chunks(text, sizes))
    return lists.holding(expression.values(rows.batch, lists)).joined(separator)


def _condition(site: CallSite, source: bytes) -> ItemExpression:
    return ItemExpression(site, source, is_test=True)


def _cells(site: CallSite, columns: bytes, separator: bytes = b",") -> JoinedCells:
    return JoinedCells(column_list(Span.whole(os.fsdecode(columns)), site.schema), separator)


def _mapped_cells(site: CallSite, columns: bytes, source: bytes, separator: bytes = b",") -> JoinedCells:
    return _cells(site, columns, separator)._replace(expression=ItemExpression(site, source, has_position=False))


def _joined(cells: JoinedCells, rows: RowSelection) -> Text:
    return cells.text(rows.batch)


FUNCTIONS = [
    Function(
        "LISTMAP(l,'expr'[,sep])",
        "The expression's value for each item. It sees the item as x, always text, its position as i, and the row.",
        "listmap('30,4,7','int(x)*i+Pos')",
        with_separator("rows, text, constant", "text", "text", mapped),
        setup=ItemExpression,
    ),
    Function(
        "LISTFILTER(l,'cond'[,sep])",
        "The items for which the condition, written as for LISTMAP, is true.",
        "listfilter('A,C,G,T','x != Ref')",
        with_separator("rows, text, constant", "text", "text", filtered),
        setup=_condition,
    ),
    Function(
        "LISTZIPFILTER(l,m,'cond'[,sep])",
        "The items of l whose partner in m meets the condition.",
        "listzipfilter(Ref+','+Alt,'30,4','int(x) > 10')",
        with_separator("rows, text, text, constant", "text", "text", filtered_by_partner),
        setup=_condition,
    ),
    Function(
        "FSVMAP(s,n,'expr',sep)",
        "LISTMAP over pieces of n characters.",
        "fsvmap(Ref+Alt,1,'lower(x)','/')",
        {"rows, text, int, constant, text -> text": mapped_pieces},
        setup=ItemExpression,
    ),
    Function(
        "COLS2LIST('columns'[,sep])",
        "Those cells of the row as a list. The columns are listed as in SELECT.",
        "cols2list('Chrom-Alt',':')",
        with_separator("rows, constant", "constant", "text", _joined),
        setup=_cells,
        lists_columns=True,
    ),
    Function(
        "COLS2LISTMAP('columns','expr'[,sep])",
        "The same, with the expression applied to each cell x.",
        "cols2listmap('Ref,Alt','lower(x)')",
        with_separator("rows, constant, constant", "constant", "text", _joined),
        setup=_mapped_cells,
        lists_columns=True,
    ),
]
