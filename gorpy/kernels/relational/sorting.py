"""Compare and sort rows by a list of keys."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import cython
import numpy as np
from cython.cimports.gorpy.kernels.text.cells import (
    BytesOut,
    Cell,
    Edge,
    EdgesOut,
    Int,
    Key,
    KeyList,
    Text,
    Word,
    Words,
    WordsOut,
    cell_at,
    compare_cells,
    high_zeros,
    load,
    prefetch,
    swap_bytes,
)
from cython.cimports.libc.string import memcpy

if TYPE_CHECKING:
    from gorpy.kernels import BoolArray, IntArray


@cython.final
@cython.cclass
class SortKeys:
    """The columns that rows are ordered by. Each is a Text, compared by bytes, or an array of unsigned words."""

    size = cython.declare(Int, visibility="readonly")
    columns: Any  # kept for their memory
    room: BytesOut
    keys: KeyList
    count: Int

    def __init__(self, columns: Sequence[Any], descending: Sequence[bool]) -> None:
        self.columns, self.count, self.size = list(columns), len(columns), len(columns[0])
        self.room = np.zeros(self.count * cython.sizeof(Key), np.uint8)
        self.keys = cython.cast(KeyList, cython.address(self.room[0]))
        level: Int
        for level in range(self.count):
            self.keys[level].flip = ~cython.cast(Word, 0) if descending[level] else 0
            if isinstance(columns[level], Text):
                text: Text = columns[level]
                self.keys[level].cells = text.cells
            elif self.size:
                words: Words = columns[level]
                self.keys[level].words = cython.address(words[0])

    def interleave(self, row: Int, other: SortKeys, other_row: Int) -> BoolArray:
        """Merge two sorted sides, from `row` and `other_row` on, until one of them runs out.

        Return a flag for each merged row, which is true if it comes from `other`. Ties go to this side.
        """
        result = np.empty(self.size - row + other.size - other_row, np.bool_)
        sides: BytesOut = result.view(np.uint8)
        count: Int = 0
        with cython.nogil:
            while row < self.size and other_row < other.size:
                side: Int = _compare(self.keys, row, other.keys, other_row, 0, self.count) > 0
                sides[count] = side
                other_row += side
                row += 1 - side
                count += 1
        return result[:count]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compare(keys: KeyList, row: Int, others: KeyList, other_row: Int, level: Int, count: Int) -> Int:
    while level < count:
        order: Int
        if keys[level].words:
            word: Word = keys[level].words[row]
            other_word: Word = others[level].words[other_row]
            order = (word > other_word) - (word < other_word)
        else:
            order = compare_cells(cell_at(keys[level].cells, row), cell_at(others[level].cells, other_row))
        if order:
            return -order if keys[level].flip else order
        level += 1
    return 0


@cython.final
@cython.cclass
class Sorter:
    """A stable radix sort that works from the front, so that the first rows can be used while the rest wait.

    A stretch of rows is ordered by one word a row: a number, or seven bytes of text and a length. Rows whose words tie
    become a new stretch, ordered by their next words.
    """

    keys: SortKeys
    rows: EdgesOut
    words: WordsOut
    spare_rows: EdgesOut
    spare_words: WordsOut
    stack: EdgesOut  # the stretches to do, the foremost on top: start, stop, key, depth in its text, words loaded
    height: Int

    def __init__(self, keys: SortKeys) -> None:
        self.keys = keys
        self.rows, self.spare_rows = np.arange(keys.size, dtype=np.int32), np.empty(keys.size, np.int32)
        self.words, self.spare_words = np.empty(keys.size, np.uint64), np.empty(keys.size, np.uint64)
        self.stack = np.empty(5 * (keys.size // 16 + 1), np.int32)
        self.height = 0
        if keys.size > 1:
            self._push(0, keys.size, 0, 0, False)

    def order(self, start: Int, stop: Int) -> IntArray:
        """Sort as far as `stop`, and return the numbers of the rows that belong from `start` up to there."""
        with cython.nogil:
            while self.height and self.stack[self.height - 5] < stop:
                self.height -= 5
                top: Int = self.height
                self._sort(
                    self.stack[top], self.stack[top + 1], self.stack[top + 2], self.stack[top + 3], self.stack[top + 4]
                )
        return np.asarray(self.rows)[start:stop].astype(np.int64)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _push(self, start: Int, stop: Int, level: Int, depth: Int, loaded: Int) -> cython.void:
        self.stack[self.height] = start
        self.stack[self.height + 1] = stop
        self.stack[self.height + 2] = level
        self.stack[self.height + 3] = depth
        self.stack[self.height + 4] = loaded
        self.height += 5

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _sort(self, start: Int, stop: Int, level: Int, depth: Int, loaded: Int) -> cython.void:
        key: Key = self.keys.keys[level]
        words: cython.pointer[Word] = cython.address(self.words[0])
        if not loaded:
            self._load(start, stop, key, depth)
        if stop - start <= 24:
            self._insert(start, stop, level)
            return
        lowest: Word = words[start]
        highest: Word = lowest
        for at in range(start, stop):
            lowest = min(lowest, words[at])
            highest = max(highest, words[at])
        if lowest < highest:
            self._distribute(start, stop, level, depth, lowest, highest)
        elif not key.words and (lowest ^ key.flip) & 255 == 8:
            self._push(start, stop, level, depth + 7, False)
        elif level + 1 < self.keys.count:
            self._push(start, stop, level + 1, 0, False)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _load(self, start: Int, stop: Int, key: Key, depth: Int) -> cython.void:
        rows: cython.pointer[Edge] = cython.address(self.rows[0])
        words: cython.pointer[Word] = cython.address(self.words[0])
        if key.words:
            for at in range(start, stop):
                prefetch(key.words + rows[min(at + 32, stop - 1)])
                words[at] = key.words[rows[at]] ^ key.flip
            return
        for at in range(start, stop):
            if depth and at + 16 < stop:  # by now the rows lie all over the buffer
                prefetch(key.cells.starts + rows[at + 16] * key.cells.stride)
                prefetch(cell_at(key.cells, rows[at + 8]).at + depth)
            cell: Cell = cell_at(key.cells, rows[at])
            left: Int = min(cell.length - depth, 8)
            kept: Word = ~(~cython.cast(Word, 0) >> 8 * min(left, 7))
            words[at] = (swap_bytes(load(cell.at + depth)) & kept | left) ^ key.flip

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _distribute(self, start: Int, stop: Int, level: Int, depth: Int, lowest: Word, highest: Word) -> cython.void:
        rows: cython.pointer[Edge] = cython.address(self.rows[0])
        words: cython.pointer[Word] = cython.address(self.words[0])
        spare_rows: cython.pointer[Edge] = cython.address(self.spare_rows[0])
        spare_words: cython.pointer[Word] = cython.address(self.spare_words[0])
        ends = cython.declare(cython.uint[4097])
        bits: Int = min(12, 64 - high_zeros(stop - start))
        shift: Int = max(0, 64 - high_zeros(highest - lowest) - bits)
        buckets: Int = (highest - lowest >> shift) + 1
        for bucket in range(buckets + 1):
            ends[bucket] = 0
        for at in range(start, stop):
            ends[(words[at] - lowest >> shift) + 1] += 1
        for bucket in range(buckets):
            ends[bucket + 1] += ends[bucket]
        for at in range(start, stop):
            word: Word = words[at]
            slot: Int = ends[word - lowest >> shift]
            ends[word - lowest >> shift] = slot + 1
            spare_words[slot] = word
            spare_rows[slot] = rows[at]
        memcpy(words + start, spare_words, 8 * (stop - start))
        memcpy(rows + start, spare_rows, 4 * (stop - start))
        # Neighbouring small buckets are finished by one insertion pass, which moves no row out of its bucket.
        pending: Int = stop
        for bucket in range(buckets - 1, -1, -1):
            first: Int = start + (ends[bucket - 1] if bucket else 0)
            if start + ends[bucket] - first > 24:
                self._insert(start + ends[bucket], pending, level)
                self._push(first, start + ends[bucket], level, depth, True)
                pending = first
        self._insert(start, pending, level)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _insert(self, start: Int, stop: Int, level: Int) -> cython.void:
        rows: cython.pointer[Edge] = cython.address(self.rows[0])
        words: cython.pointer[Word] = cython.address(self.words[0])
        keys: KeyList = self.keys.keys
        count: Int = self.keys.count
        level += keys[level].words != cython.NULL  # equal words settle a number, but not a text
        for at in range(start + 1, stop):
            word: Word = words[at]
            row: Edge = rows[at]
            slot: Int = at
            while slot > start and (
                words[slot - 1] > word
                or (words[slot - 1] == word and _compare(keys, rows[slot - 1], keys, row, level, count) > 0)
            ):
                words[slot] = words[slot - 1]
                rows[slot] = rows[slot - 1]
                slot -= 1
            words[slot] = word
            rows[slot] = row
