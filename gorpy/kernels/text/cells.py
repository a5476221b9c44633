"""The Text class, which is the one form in which cells of text are held, and the padded buffers behind it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import cython
import numpy as np
from cython.cimports.gorpy.kernels.text.cells import Bytes, Cell, Cells, EdgesOut, Int, Ints, IntsOut, cell_at

from gorpy.errors import DataError

if TYPE_CHECKING:
    from gorpy.kernels import ByteArray, IntArray

PADDING = 320  # kernels read and write in whole strides, so every buffer runs on this far past its content
MAX_BYTES = 2**31 - 1 - PADDING  # offsets are 32 bits


def new_buffer(size: Int) -> ByteArray:
    """Allocate an uninitialised buffer for `size` bytes of text, plus the padding that kernels need."""
    if size > MAX_BYTES:
        raise DataError("More than 2 GB of text would have to be held in one piece.", "Work on fewer rows at a time.")
    return np.empty(size + PADDING, np.uint8)


def padded(content: Any) -> ByteArray:
    """Copy bytes into a new buffer that ends in padding."""
    data = new_buffer(len(content))
    data[: len(content)] = np.frombuffer(content, np.uint8)
    return data


class Text:
    """A column of text with one cell for each row, held as a view of a buffer.

    A cell may span `width` neighbouring columns, tabs included. `edges` holds `stride` offsets for each stored row. A
    cell starts at edge `first` and ends one byte (its separator) before edge `first + width`. `rows` picks stored rows;
    None means all, in order.

    So choosing rows or columns copies no text, a constant has stride 0, and a column of few distinct values can store
    each once and pick them through `rows`.
    """

    if TYPE_CHECKING:
        cells: Cells

    def __init__(
        self, data: Any, edges: Any, size: Int, stride: Int = 1, first: Int = 0, width: Int = 1, rows: Any = None
    ) -> None:
        self.data, self.edges, self.rows = data, edges, rows
        self.size, self.stride, self.first, self.width = size, stride, first, width
        content: Bytes = data
        offsets: EdgesOut = edges
        self.cells.data = cython.address(content[0])
        self.cells.starts = cython.address(offsets[0]) + first
        self.cells.nexts = self.cells.starts + width
        self.cells.stride = stride
        self.cells.rows = cython.NULL
        if rows is not None and size:
            chosen: Ints = rows
            self.cells.rows = cython.address(chosen[0])

    @staticmethod
    def of(values: Sequence[bytes]) -> Text:
        """Build a Text with one cell for each of the values."""
        edges = np.zeros(len(values) + 1, np.int32)
        data = np.frombuffer(b"\n".join([*values, bytes(PADDING)]), np.uint8)
        np.cumsum(np.fromiter(map(len, values), np.int32, len(values)) + 1, out=edges[1:])
        return Text(data, edges, len(values))

    @staticmethod
    def constant(value: bytes, size: Int) -> Text:
        """Build a Text of `size` rows that all share one stored value."""
        return Text(padded(value), np.array([0, len(value) + 1], np.int32), size, 0)

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, row: Int) -> bytes:
        if not 0 <= row < self.size:
            raise IndexError(row)
        cell: Cell = cell_at(self.cells, row)
        return cell.at[: cell.length]

    def values(self) -> list[bytes]:
        """Copy the cells into a list of Python bytes."""
        return [self[row] for row in range(self.size)]

    def text(self) -> Text:
        """Return this Text itself, so that it can be used like the other kinds of column, which convert to one."""
        return self

    def columns(self, first: Int, stop: Int) -> Text:
        """Return a view whose cells span only the columns from `first` up to `stop`, counted within this Text."""
        return Text(self.data, self.edges, self.size, self.stride, self.first + first, stop - first, self.rows)

    def take(self, rows: Any) -> Text:
        """Return a view of the rows with these numbers, which may repeat and come in any order."""
        size = len(rows)
        if self.stride == 0:
            rows = None
        elif self.rows is not None:
            rows = self.rows.take(rows)
        return Text(self.data, self.edges, size, self.stride, self.first, self.width, rows)

    def slice(self, start: Int, stop: Int) -> Text:
        """Return a view of the rows from `start` up to `stop`, which must be in range."""
        if self.rows is None:
            return Text(self.data, self.edges[start * self.stride :], stop - start, self.stride, self.first, self.width)
        return Text(self.data, self.edges, stop - start, self.stride, self.first, self.width, self.rows[start:stop])

    def lengths(self) -> IntArray:
        """Return each cell's length in bytes."""
        result = np.empty(self.size, np.int64)
        out: IntsOut = result
        cells: Cells = self.cells
        with cython.nogil:
            for row in range(self.size):
                out[row] = cell_at(cells, row).length
        return result

    def byte_count(self) -> int:
        """Return the total size of the cells in bytes, counting a separator after each."""
        cells: Cells = self.cells
        total: Int = self.size
        if self.stride == 0:
            return self.size * (cells.nexts[0] - cells.starts[0])
        if self.is_whole():
            return cells.starts[self.size * self.stride] - cells.starts[0]
        with cython.nogil:
            for row in range(self.size):
                total += cell_at(cells, row).length
        return total

    def is_whole(self) -> bool:
        """Say whether the cells are complete, consecutive lines of the buffer."""
        return self.rows is None and self.width == self.stride

    def line_edges(self) -> Any:
        """Return a view of the offsets where each line starts and the last one ends. The Text must be whole."""
        return self.edges[: self.size * self.stride + 1 : self.stride]

    def content(self) -> Any:
        """Return a view of the bytes of all the lines. The Text must be whole."""
        return self.data[self.cells.starts[0] : self.cells.starts[self.size * self.stride]]
