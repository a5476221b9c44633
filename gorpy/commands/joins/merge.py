from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command, Option
from gorpy.commands.inputs import open_input
from gorpy.errors import ParsingError
from gorpy.kernels.cells import Text
from gorpy.kernels.ordering import Keys
from gorpy.kernels.render import stack
from gorpy.language.columns import sort_keys
from gorpy.streams.arrays import Bools
from gorpy.streams.batch import Batch, Selection
from gorpy.streams.columns import Lines
from gorpy.streams.header import Header
from gorpy.streams.ordering import RowOrder, SortKey
from gorpy.streams.seeker import Through
from gorpy.streams.stream import Stream, Task

# A batch in the merged columns, and its keys as its own side gave it.
Piece = tuple[Batch, Keys]


def merge(call: Call) -> Stream:
    left = call.stream
    right = open_input(call.context, call.arguments[0], left.header.genomic, call.within)
    fixed = left.header.fixed
    left_names, right_names = left.header.names[fixed:], right.header.names[fixed:]
    known = {name.lower() for name in left_names}
    if call.has("-i"):
        names = [name for name in right_names if name.lower() in known]
    else:
        names = left_names + [name for name in right_names if name.lower() not in known]
    header = left.header.changed([*left.header.names[:fixed], *names, *["Source"] * call.has("-s")])
    header.notes = header.notes._replace(vcf=None)
    left_keys, right_keys = _keys(call, right.header)
    lefts = _pieces(call, left, names, b"L", left_keys)
    rights = _pieces(call, right, names, b"R", right_keys)
    if left.header.hidden_chromosome == right.header.hidden_chromosome:
        rows = _interleaved(lefts, rights, len(header))
    else:  # NOR compares its hidden chromosome first
        sides = (lefts, rights) if left.header.hidden_chromosome < right.header.hidden_chromosome else (rights, lefts)
        rows = (batch for side in sides for batch, _ in side)
    return left.derive(header, rows, Through([left.seeker, right.seeker], fixed, skippable=False))


def _keys(call: Call, right: Header) -> tuple[list[SortKey] | None, list[SortKey] | None]:
    word = call.word("-c")
    if word is None:
        return None, None
    keys = sort_keys(word, call.header)
    right_keys = []
    for key in keys:
        name = call.header.names[key.column]
        column = key.column if key.column < right.fixed else right.find(name)
        if column is None:
            raise ParsingError(f"The key {name} is not a column of the right side.", "", word)
        right_keys.append(key._replace(column=column))
    return keys, right_keys


def _pieces(call: Call, stream: Stream, names: list[str], side: bytes, keys: list[SortKey] | None) -> Iterator[Piece]:
    header = stream.header
    width = len(header)
    own = {name.lower(): column for column, name in enumerate(header.names) if column >= header.fixed}
    # The fill and the side's letter are appended, so that they can be selected like any column.
    columns = [*range(header.fixed), *(own.get(name.lower(), width) for name in names), *[width + 1] * call.has("-s")]
    selection, order, fill = Selection(columns), RowOrder(header, keys), call.cell("-e")

    def piece(batch: Batch) -> Piece:
        wider = batch.append(Text.constant(fill, batch.size), Text.constant(side, batch.size))
        return wider.select(selection), order.keys(order.keyed(batch))

    return stream.in_order().each(piece)


def _interleaved(lefts: Iterator[Piece], rights: Iterator[Piece], width: int) -> Iterator[Batch | Task]:
    """The right row goes first only if it is lower. Each side keeps its own order."""
    left, right = next(lefts, None), next(rights, None)
    left_at = right_at = 0
    while left and right:
        is_right = left[1].interleave(left_at, right[1], right_at)
        right_stop = right_at + int(np.count_nonzero(is_right))
        left_stop = left_at + len(is_right) - (right_stop - right_at)
        yield partial(_woven, left[0].slice(left_at, left_stop), right[0].slice(right_at, right_stop), is_right, width)
        left, left_at = (left, left_stop) if left_stop < left[0].size else (next(lefts, None), 0)
        right, right_at = (right, right_stop) if right_stop < right[0].size else (next(rights, None), 0)
    for piece, start, rest in ((left, left_at, lefts), (right, right_at, rights)):
        if piece:
            yield piece[0].slice(start, piece[0].size)
            yield from (batch for batch, _ in rest)


def _woven(left: Batch, right: Batch, is_right: Bools, width: int) -> Batch:
    if not (left.size and right.size):
        return left if left.size else right
    picks = np.empty(len(is_right), np.int64)
    picks[~is_right] = np.arange(left.size)
    picks[is_right] = np.arange(left.size, len(picks))
    return Batch(len(picks), [Lines(stack([left.spanning(), right.spanning()]).take(picks), width)])


COMMAND = Command(
    "MERGE file|<(query) [options]",
    """Every row of both inputs, interleaved in order. Columns are matched by name.

    The header is the left one, and then the right's other columns. The two next rows are compared as SORT compares
    them, and the right one goes first only if it is lower. In GOR both sides must be in genomic order.""",
    merge,
    arguments=(1, 1),
    options=[
        Option("-e text", "What fills a column that a row's side lacks; empty by default."),
        Option("-i", "Only the columns that both sides have."),
        Option("-s", "Append Source, which is L or R."),
        Option("-c keys", "Compare by these keys, as in SORT."),
        Option("-u", "Accepted; all columns are kept by default."),
    ],
    examples=["gor -p chr2 <(gor #genes# | merge <(gor #dbsnp# | select 1,2,rsID) -e .) | top 4"],
)
