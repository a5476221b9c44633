"""Cut rows into the blocks of a .gorz file, and find those by their keys: the locus of each one's last row."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import cython
import numpy as np
from cython.cimports.gorpy.kernels.numbers.parsing import rough_integer
from cython.cimports.gorpy.kernels.text.cells import (
    LF,
    TAB,
    Bytes,
    Cell,
    Cells,
    Int,
    Ints,
    IntsOut,
    Reader,
    Text,
    cell_at,
    compare_cells,
)
from cython.cimports.libc.string import memchr, memcpy
from cython.cimports.posix.unistd import pread

if TYPE_CHECKING:
    from gorpy.kernels import IntArray


def cut_blocks(lines: Text, runs: Ints, max_bytes: Int) -> tuple[IntArray, IntArray]:
    """Cut each run of whole lines into blocks of at most `max_bytes`, or of one line if that is longer.

    Return the blocks' bounds as row numbers, and as offsets in the buffer.
    """
    result = np.empty((2, 2 * lines.byte_count() // max_bytes + len(runs)), np.int64)  # any two neighbours overfill one
    bounds: IntsOut = result[0]
    offsets: IntsOut = result[1]
    cells: Cells = lines.cells
    count: Int = 0
    bounds[0], offsets[0] = 0, cells.starts[0]
    with cython.nogil:
        for run in range(1, runs.shape[0]):
            while bounds[count] < runs[run]:
                low: Int = bounds[count] + 1
                high: Int = runs[run]
                while low < high:
                    middle: Int = (low + high + 1) // 2
                    if cells.starts[middle * cells.stride] - offsets[count] <= max_bytes:
                        low = middle
                    else:
                        high = middle - 1
                count += 1
                bounds[count], offsets[count] = low, cells.starts[low * cells.stride]
    return result[0, : count + 1], result[1, : count + 1]


@cython.final
@cython.cclass
class BlockFinder:
    """A binary search for blocks in an open .gorz file. A block is identified by its offset.

    The blocks lie from `start` up to `size`. A sparse join makes thousands of small reads, so they are made here,
    without the GIL. With a negative descriptor, `fetch` does the reading. Damage raises ValueError.
    """

    descriptor: cython.int
    start: Int
    size: Int
    is_damaged: cython.bint
    window = cython.declare(cython.uchar[8256])  # what was read last, and padding
    window_start: Int
    window_size: Int
    name: Cell  # of the chromosome in the key that was read last; it lies in the window

    fetch: Any  # for a remote file: gives the bytes at an offset
    failure: Any  # what that raised

    def __init__(self, descriptor: cython.int, fetch: Any, start: Int, size: Int) -> None:
        self.descriptor, self.fetch, self.start, self.size = descriptor, fetch, start, size

    def first_reaching(self, chromosome: Text, positions: Ints) -> IntArray:
        """Find the first block whose key is at or after each position, or else `size`. The positions must ascend."""
        result = np.empty(len(positions), np.int64)
        found: IntsOut = result
        with cython.nogil:
            name: Cell = cell_at(chromosome.cells, 0)
            self._bisect(name, positions, found, 0, positions.shape[0], self.start, self.size, self.size)
        self._check()
        return result

    def ends(self, blocks: Ints) -> IntArray:
        """Return the offset at which each block ends, which is that of the next block, or `size`."""
        result = np.empty(len(blocks), np.int64)
        found: IntsOut = result
        with cython.nogil:
            for at in range(blocks.shape[0]):
                found[at] = self._line_start(blocks[at] + 1, self.size)
        self._check()
        return result

    def last(self) -> int:
        """Return the offset of the last block, or -1 if there is none."""
        back: Int = 8192
        block: Int = self.size
        while block == self.size and self.size - back // 2 > self.start - 8192:
            block = self._line_start(max(self.size - back, self.start), self.size)
            back *= 2
        while block < self.size and self._line_start(block + 1, self.size) < self.size:
            block = self._line_start(block + 1, self.size)
        self._check()
        return block if block < self.size else -1

    def key(self, block: Int) -> tuple[bytes, int]:
        """Return a block's key: the chromosome and position of its last row."""
        position: Int = self._key(block)
        self._check()
        return self.name.at[: self.name.length], position

    def _check(self) -> None:
        if self.is_damaged:
            raise self.failure or ValueError

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _bisect(
        self, chromosome: Cell, positions: Ints, found: IntsOut, first: Int, stop: Int, low: Int, high: Int, beyond: Int
    ) -> cython.void:
        """Give each position from `first` up to `stop` a block that starts from `low` up to `high`, or `beyond`."""
        while first < stop and low < high:
            middle: Int = (low + high) // 2 if high - low > 8192 else low
            block: Int = self._line_start(middle, high)
            if block < high:
                position: Int = self._key(block)
                order: Int = compare_cells(chromosome, self.name)
                split: Int = first
                while split < stop and (order < 0 or (order == 0 and positions[split] <= position)):
                    split += 1
                self._bisect(chromosome, positions, found, split, stop, block + 1, high, beyond)
                stop, beyond = split, block
            high = middle
        for at in range(first, stop):
            found[at] = beyond

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _key(self, block: Int) -> Int:
        """Read a block's key: set `name` to its chromosome, and return its position."""
        position = cython.declare(Cell)
        for attempt in range(2):
            if attempt or not 0 <= block - self.window_start < self.window_size:
                self._read(block)
            self.name.at = self.window + (block - self.window_start)
            end: Reader = self.window + self.window_size
            tab: Reader = cython.cast(Reader, memchr(self.name.at, TAB, end - self.name.at))
            second: Reader = cython.cast(Reader, memchr(tab + 1, TAB, end - tab - 1)) if tab else cython.NULL
            if second:
                self.name.length = tab - self.name.at
                position.at, position.length = tab + 1, second - tab - 1
                return rough_integer(position)
        self.is_damaged = True
        self.name.length = 0
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _line_start(self, offset: Int, limit: Int) -> Int:
        """Return the offset of the first line that starts from `offset` up to `limit`, or else `limit`."""
        offset -= 1
        while offset < limit - 1 and not self.is_damaged:
            if not 0 <= offset - self.window_start < self.window_size:
                self._read(offset)
            text: Reader = self.window
            at: Int = offset - self.window_start
            end: Reader = cython.cast(Reader, memchr(text + at, LF, self.window_size - at))
            if end:
                return min(self.window_start + (end - text) + 1, limit)
            offset = self.window_start + self.window_size
        return limit

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _read(self, offset: Int) -> cython.void:
        self.window_start = offset
        if self.descriptor >= 0:
            self.window_size = max(0, pread(self.descriptor, self.window, 8192, offset))
        else:
            with cython.gil:
                self._fetch(offset)
        self.is_damaged |= self.window_size == 0

    @cython.cfunc
    @cython.exceptval(check=False)
    def _fetch(self, offset: Int) -> cython.void:
        self.window_size = 0
        try:
            content: Bytes = b"" if self.failure else self.fetch(offset, 8192)
            self.window_size = min(len(content), 8192)
            if self.window_size:
                memcpy(self.window, cython.address(content[0]), self.window_size)
        except BaseException as error:
            self.failure = error
