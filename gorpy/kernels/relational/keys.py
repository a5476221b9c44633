"""Number distinct keys, for grouping and look-up."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import cython
import numpy as np
from cython.cimports.gorpy.kernels.text.cells import (
    LF,
    BytesOut,
    Cell,
    Cells,
    EdgesOut,
    Int,
    Ints,
    IntsOut,
    Reader,
    Text,
    Word,
    WordsOut,
    cell_at,
    load,
    prefetch,
    put,
)
from cython.cimports.libc.string import memcmp

from gorpy.kernels.text.cells import MAX_BYTES, PADDING, new_buffer

if TYPE_CHECKING:
    from gorpy.kernels import IntArray

NO_TAGS = np.empty(0, np.int64)


@cython.final
@cython.cclass
class KeyTable:
    """A hash table that gives each distinct key a number, from 0, in order of first appearance.

    A key is a cell and a tag, which is any integer: a bin, a position, a group. Without tags, the tag is 0.
    """

    size = cython.declare(Int, visibility="readonly")
    slots: WordsOut  # 0 if free, else the top half of the hash over the key's number + 1
    data: BytesOut
    edges: EdgesOut
    key_tags: IntsOut
    tags_differ: cython.bint  # until they do, the first stands for all: in a large table, each look at memory is dear

    def __init__(self) -> None:
        self.size = 0
        self.slots = np.zeros(_slot_count(512), np.uint64)
        self.data = new_buffer(8192)
        self.edges = np.zeros(513, np.int32)
        self.key_tags = np.empty(512, np.int64)

    @property
    def memory(self) -> int:
        """The number of bytes in use, not counting spare room for more keys."""
        return self.edges[self.size] + 12 * self.size + 8 * len(self.slots)

    def keys(self) -> Text:
        """Return a view of the keys' cells, in the order of their numbers."""
        return Text(np.asarray(self.data), np.asarray(self.edges), self.size)

    def tags(self) -> IntArray:
        """Return a view of the keys' tags, in the order of their numbers."""
        return np.asarray(self.key_tags)[: self.size]

    def add(self, text: Text, tags: Any = NO_TAGS) -> IntArray:
        """Return the number of each row's key, adding new keys under the next numbers."""
        if _is_coded(text) and (not len(tags) or tags.min() == tags.max()):
            firsts, indexes = _first_of_each(text)
            return self._add(text.take(firsts), tags[: len(firsts)]).take(indexes)
        return self._add(text, tags)

    def _add(self, text: Text, tags: Any) -> IntArray:
        numbers = np.empty(text.size, np.int64)
        row: Int = self._number(text, tags, numbers, 0, True)
        while row < text.size:
            self._grow(cell_at(text.cells, row).length)
            row = self._number(text, tags, numbers, row, True)
        return numbers

    def find(self, text: Text, tags: Any = NO_TAGS) -> IntArray:
        """Return the number of each row's key, or -1 if it is not in the table."""
        numbers = np.empty(text.size, np.int64)
        self._number(text, tags, numbers, 0, False)
        return numbers

    @cython.cfunc
    @cython.exceptval(-1)
    def _number(self, text: Text, tags: Ints, numbers: IntsOut, row: Int, adding: cython.bint) -> Int:
        """Number the rows from `row` on. Return the row at which the table was full, or else the end."""
        cells: Cells = text.cells
        slots: WordsOut = self.slots
        data: BytesOut = self.data
        edges: EdgesOut = self.edges
        key_tags: IntsOut = self.key_tags
        tagged: cython.bint = len(tags) > 0
        mask: Word = len(slots) - 1
        room: Int = len(data) - PADDING
        hashes = cython.declare(cython.ulonglong[64])
        block = cython.declare(Cell[64])  # type: ignore[misc]
        hashed: Int = row
        with cython.nogil:
            while row < text.size:
                if row == hashed:  # hash some rows ahead, so that their slots are fetched together
                    is_run: cython.bint = row >= 4 and 0 <= numbers[row - 4] == numbers[row - 1]
                    if is_run:  # keys of sorted rows repeat, and those need no hash
                        row = _end_of_run(cells, tags, numbers, row)
                        if row == text.size:
                            break
                    hashed = min(row + (4 if is_run else 64), text.size)
                    for ahead in range(row, hashed):
                        block[ahead & 63] = cell_at(cells, ahead)
                        hashes[ahead & 63] = _hash(block[ahead & 63], tags[ahead] if tagged else 0) >> 32
                        prefetch(cython.address(slots[hashes[ahead & 63] & mask]))
                cell: Cell = block[row & 63]
                tag: Int = tags[row] if tagged else 0
                code: Word = hashes[row & 63]
                slot: Word = code & mask
                number: Int = -1
                while slots[slot]:
                    if slots[slot] >> 32 == code:
                        known: Int = cython.cast(cython.uint, slots[slot]) - 1
                        if (
                            key_tags[known if self.tags_differ else 0] == tag
                            and edges[known + 1] - edges[known] - 1 == cell.length
                            and _same(cell, cython.address(data[edges[known]]))
                        ):
                            number = known
                            break
                    slot = slot + 1 & mask
                if number < 0 and adding:
                    number = self.size
                    if number == key_tags.shape[0] or edges[number] + cell.length >= room:
                        break
                    put(cython.address(data[edges[number]]), cell)[0] = LF
                    edges[number + 1] = edges[number] + cell.length + 1
                    key_tags[number] = tag
                    self.tags_differ |= tag != key_tags[0]
                    slots[slot] = code << 32 | number + 1
                    self.size += 1
                numbers[row] = number
                row += 1
        return row

    def _grow(self, length: Int) -> None:
        needed: Int = self.edges[self.size] + length + 1
        if needed + PADDING > len(self.data):
            self.data = _copied(self.data, new_buffer(max(needed, min(3 * needed, MAX_BYTES))))
        if self.size < len(self.key_tags):
            return
        capacity: Int = self.size * (4 if self.size < 1 << 20 else 2)
        self.edges = _copied(self.edges, np.empty(capacity + 1, np.int32))
        self.key_tags = _copied(self.key_tags, np.empty(capacity, np.int64))
        old: WordsOut = self.slots
        slots: WordsOut = np.zeros(_slot_count(capacity), np.uint64)
        mask: Word = len(slots) - 1
        with cython.nogil:
            for at in range(old.shape[0]):
                if old[at]:
                    slot: Word = old[at] >> 32 & mask
                    while slots[slot]:
                        slot = slot + 1 & mask
                    slots[slot] = old[at]
        self.slots = slots


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _end_of_run(cells: Cells, tags: Ints, numbers: IntsOut, row: Int) -> Int:
    """Number the rows from here on that have the key of the row before."""
    last: Cell = cell_at(cells, row - 1)
    number: Int = numbers[row - 1]
    while row < numbers.shape[0] and (not tags.shape[0] or tags[row] == tags[row - 1]):
        cell: Cell = cell_at(cells, row)
        if cell.length != last.length or not _same(cell, last.at):
            break
        numbers[row] = number
        row += 1
    return row


def _is_coded(text: Text) -> bool:
    """Say whether the rows pick from far fewer stored cells, as in a Parquet dictionary or a join's right side."""
    return text.rows is not None and 4 * len(text.edges) < text.size * text.stride


def _first_of_each(text: Text) -> tuple[IntArray, IntArray]:
    """Return the rows that are the first to pick a stored cell, and each row's index among those."""
    stored: Int = len(text.edges) // text.stride + 1
    first_rows, result = np.empty(stored, np.int64), np.empty(text.size, np.int64)
    known: IntsOut = np.full(stored, -1)
    picks: Ints = text.rows
    firsts: IntsOut = first_rows
    indexes: IntsOut = result
    count: Int = 0
    with cython.nogil:
        for row in range(text.size):
            if known[picks[row]] < 0:
                known[picks[row]], firsts[count] = count, row
                count += 1
            indexes[row] = known[picks[row]]
    return first_rows[:count], result


def _slot_count(capacity: Int) -> int:
    """Choose the number of slots for a number of keys.

    A collision costs a mispredicted branch, so a table that fits the CPU cache is kept emptier.
    """
    return capacity * (8 if capacity <= 8192 else 2)


def _copied(old: Any, new: Any) -> Any:
    new[: len(old)] = old
    return new


# Up to 24 bytes are covered by three words that overlap, so that keys of mixed lengths mispredict no branches.


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _mask(length: Int) -> Word:
    return ~cython.cast(Word, 0) >> 8 * (8 - min(length, 8)) if length else 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _hash(cell: Cell, tag: Int) -> Word:
    mask: Word = _mask(cell.length)
    last: Int = max(cell.length - 8, 0)
    # The products do not wait for each other.
    code: Word = _mix(cython.cast(Word, tag) + (cell.length << 48), 0x9E3779B97F4A7C15)
    code += _mix(load(cell.at) & mask, 0xC2B2AE3D27D4EB4F) + _mix(
        load(cell.at + min(last, 8)) & mask, 0xD6E8FEB86659FD93
    )
    code += _mix(load(cell.at + last) & mask, 0xA0761D6478BD642F)
    at: Int = 16
    while at < last:
        code = _mix(code ^ load(cell.at + at), 0x9E3779B97F4A7C15)
        at += 8
    return code * cython.cast(Word, 0xE7037ED1A0B428DB)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _mix(word: Word, factor: Word) -> Word:
    word *= factor
    return word ^ word >> 29


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _same(cell: Cell, other: Reader) -> cython.bint:
    if cell.length > 24:
        return memcmp(cell.at, other, cell.length) == 0
    last: Int = max(cell.length - 8, 0)
    middle: Int = min(last, 8)
    differing: Word = load(cell.at) ^ load(other) | load(cell.at + middle) ^ load(other + middle)
    return (differing | load(cell.at + last) ^ load(other + last)) & _mask(cell.length) == 0
