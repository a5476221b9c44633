"""Read a BGZF file as pieces of whole records or lines. The workers inflate, and the query's thread joins the ends."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from gorpy.errors import DataError
from gorpy.formats.bgzf.blocks import MOST_BYTES, Block, blocks_from, blocks_in, damaged
from gorpy.formats.files import MOST_LINE_BYTES, InputFile
from gorpy.formats.planning import Planner
from gorpy.kernels.cells import new_buffer
from gorpy.streams.arrays import Array, Buffer, Ints, bounds_of
from gorpy.streams.context import Context
from gorpy.streams.stream import BATCH_BYTES

T = TypeVar("T")
FIRST_PIECE_BYTES = 1 << 15
HEADROOM = 1 << 14  # before a piece, for the record that the last one ended in


class Packed(NamedTuple):
    """Blocks whose wanted contents run on from one another, between two virtual offsets."""

    blocks: list[Block]
    start: int
    stop: int
    is_whole: bool  # it should end with a record


class Piece(NamedTuple, Generic[T]):
    """Whole records at the start of a padded buffer, and what was found in looking for their end."""

    data: Buffer
    size: int
    found: T
    starts: Ints  # in the buffer, of the stretches that it was made of, and its end
    virtuals: Ints  # where those lie in the file

    def virtual(self, offsets: Array) -> Ints:
        stretches = self.starts.searchsorted(offsets, "right") - 1
        result: Ints = self.virtuals[stretches] + offsets - self.starts[stretches]
        return result

    @property
    def stop(self) -> int:
        return int(self.virtual(np.array([self.size]))[0])


def planned(file: InputFile, planner: Planner, piece_bytes: int) -> Iterator[Packed]:
    size = min(FIRST_PIECE_BYTES, piece_bytes)
    stored_share = 0.25  # of the content's size, by the blocks seen last
    while span := planner.next_span():
        blocks: list[Block] = []
        first, room = span[0], size
        while span and room > 0:
            start, stop = span
            count = min((stop >> 16) - (start >> 16), int(room * stored_share)) + MOST_BYTES
            for block in blocks_from(file, start >> 16, count):
                skipped = start & 0xFFFF if block.offset == start >> 16 else 0
                end = stop & 0xFFFF if block.offset == stop >> 16 else block.stop
                following = block.offset + len(block.stored)
                if not skipped <= end <= block.stop or block.offset < stop >> 16 < following:
                    raise damaged(file.name, "its index does not fit it")
                blocks.append(Block(block.offset, block.stored, skipped, end))
                reached, room = min(stop, following << 16), room - block.stop
                if reached == stop or room <= 0:
                    stored_share = min(1.0, len(block.stored) / max(block.stop, 1))
                    break
            else:
                raise damaged(file.name, "it ends before its index does")
            planner.reach(reached)
            span = planner.next_span() if room > 0 else None
        yield Packed(blocks, first, reached, reached == stop)
        size = min(2 * size, piece_bytes)


def piped(name: str, read: Callable[[int], bytes]) -> Iterator[Packed]:
    """All the blocks that come from a pipe."""
    offset, rest, size = 0, b"", MOST_BYTES
    while more := read(size):
        stored = rest + more
        blocks = list(blocks_in(name, stored, offset))
        used = sum(len(block.stored) for block in blocks)
        yield Packed(blocks, offset << 16, offset + used << 16, False)
        offset, rest, size = offset + used, stored[used:], min(2 * size, BATCH_BYTES)
    if rest:
        raise damaged(name, "it ends within a block")
    yield Packed([], offset << 16, offset << 16, True)


def pieces(
    context: Context,
    name: str,
    packs: Iterable[Packed],
    cut: Callable[[Buffer, int, Packed], tuple[int, T]],
    is_shared: bool = False,
) -> Iterator[Piece[T]]:
    """`cut` says where the last whole record ends. A file that `is_shared` with many others is not read ahead."""
    calls = (partial(_inflated, name, packed) for packed in packs)
    carried, carried_from, reached = np.empty(0, np.uint8), 0, -1
    for packed, data, bounds in (call() for call in calls) if is_shared else context.workers.run(calls):
        carried = carried if packed.start == reached else carried[:0]  # the rest of it has been skipped
        if len(carried) > MOST_LINE_BYTES:
            raise DataError(f"{name} has a line or record of over {MOST_LINE_BYTES >> 20} MB.", "Is it damaged?")
        if len(carried) > HEADROOM:
            data = np.concatenate([carried, data[HEADROOM:]])
        else:
            data = data[HEADROOM - len(carried) :]
            data[: len(carried)] = carried
        total = len(carried) + int(bounds[-1])
        try:
            size, found = cut(data, total, packed)
        except ValueError as error:
            raise damaged(name, error) from error
        if packed.is_whole and size < total:
            raise damaged(name, "a record is cut short, or its index does not fit it")
        virtuals = [carried_from, *(block.offset << 16 | block.start for block in packed.blocks), packed.stop]
        piece = Piece(data, size, found, np.append(0, bounds + len(carried)), np.array(virtuals))
        carried, carried_from, reached = data[size:total].copy(), piece.stop, packed.stop
        if size:
            yield piece


def _inflated(name: str, packed: Packed) -> tuple[Packed, Buffer, Ints]:
    bounds = bounds_of(np.array([block.stop - block.start for block in packed.blocks], np.int64))
    data = new_buffer(HEADROOM + bounds[-1] + 1)
    view, at = data.data, HEADROOM
    for block in packed.blocks:
        view[at : at + block.stop - block.start] = block.content(name)
        at += block.stop - block.start
    return packed, data, bounds
