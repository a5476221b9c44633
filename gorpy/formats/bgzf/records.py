"""Read a BGZF file of binary records in genomic order, by its own index or by an order index."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from gorpy.data.arrays import Ints
from gorpy.data.batch import Batch
from gorpy.execution.context import Context
from gorpy.execution.stream import BATCH_BYTES, Task
from gorpy.formats.base.input_file import InputFile, Span
from gorpy.formats.base.order_index import VIRTUAL_OFFSETS, Surveyed, order_index
from gorpy.formats.base.planning import Index, RunPlanner
from gorpy.formats.base.request import ReadRequest
from gorpy.formats.bgzf.pieces import Cut, RecordPiece, pieces, planned
from gorpy.genome.names import Renaming

# Gives the rows, and their records' offsets.
Decode = Callable[["RecordPiece[Ints]"], tuple[Batch, Ints]]


class RecordFormat(NamedTuple):
    """What a format says of its records."""

    ending: str
    cut: Cut[Ints]
    decoder: Callable[[Renaming | None], Decode]


def open_records(
    context: Context, file: InputFile, records: RecordFormat, whole: Span, index: Index | None, request: ReadRequest
) -> tuple[Iterator[Task], RunPlanner]:
    """They lie between the virtual offsets of `whole`."""

    def surveyed() -> Iterator[Surveyed]:
        stored, decode = RunPlanner(whole, ReadRequest(False), None), records.decoder(None)
        makers = pieces(file.name, planned(file, stored, BATCH_BYTES), records.cut)
        return (partial(_survey, decode, make) for make in makers)

    def load() -> Index:
        return index or order_index(context, file, records.ending, surveyed, VIRTUAL_OFFSETS)

    planner, decode = RunPlanner(whole, request, load), records.decoder(request.renaming if request.genomic else None)
    makers = pieces(file.name, planned(file, planner, request.piece_bytes), records.cut)
    return (partial(batch_of, decode, make) for make in makers), planner


def batch_of(decode: Decode, make: Callable[[], RecordPiece[Ints]]) -> Batch:
    return decode(make())[0]


def _survey(decode: Decode, make: Callable[[], RecordPiece[Ints]]) -> tuple[Batch, Ints, int]:
    piece = make()
    batch, offsets = decode(piece)
    return batch, piece.virtual(offsets), piece.stop
