"""Read the bases of a reference chromosome straight from the bytes of its file."""

from __future__ import annotations

import cython
import numpy as np
from cython.cimports.gorpy.kernels.text.cells import (
    LF,
    SPACE,
    Byte,
    Bytes,
    BytesOut,
    EdgesOut,
    Int,
    Ints,
    Reader,
    Text,
    Writer,
)

from gorpy.kernels.text.cells import MAX_BYTES, new_buffer


class Bases:
    """A chromosome's sequence of `size` bases, as it lies in its file.

    The bases are in lines of `line_bases`, which start `line_bytes` apart; 0 means that there are no lines.
    """

    def __init__(self, data: Bytes, size: Int, line_bases: Int = 0, line_bytes: Int = 0) -> None:
        self.data, self.size, self.line_bases, self.line_bytes = data, size, line_bases, line_bytes

    def at(self, position: Int) -> Byte:
        """Return the base at a 1-based position, in the file's letter case, or N if there is none."""
        offset: Int = position - 1
        if not 0 <= offset < self.size:
            return ord("N")
        if self.line_bases:
            offset += offset // self.line_bases * (self.line_bytes - self.line_bases)
        return self.data[offset] if offset < len(self.data) and self.data[offset] > SPACE else ord("N")

    def copy(self, first: Int, count: Int, out: Writer) -> cython.void:
        """Write `count` bases from the 1-based position `first` on, with N where there is none."""
        unknown: Byte = ord("N")
        done: Int = 0
        while done < count:
            offset: Int = first + done - 1
            run: Int = min(count - done, self.size - offset) if 0 <= offset < self.size else 0
            if run and self.line_bases:
                run = min(run, self.line_bases - offset % self.line_bases)
                offset += offset // self.line_bases * (self.line_bytes - self.line_bases)
            if run and offset + run <= len(self.data):
                bases: Reader = cython.address(self.data[offset])
                for at in range(run):
                    out[done + at] = bases[at] if bases[at] > SPACE else unknown
                done += run
            else:
                out[done] = unknown
                done += 1

    def between(self, firsts: Ints, lasts: Ints) -> Text:
        """Return each row's bases from its first position to its last, inclusive; none if the last comes first."""
        size: Int = len(firsts)
        room: Int = size
        max_bytes: Int = MAX_BYTES
        with cython.nogil:
            for row in range(size):
                room += min(max(lasts[row] - firsts[row] + 1, 0), max_bytes)
        data, offsets = new_buffer(room), np.zeros(size + 1, np.int32)
        out: BytesOut = data
        edges: EdgesOut = offsets
        used: Int = 0
        with cython.nogil:
            for row in range(size):
                count: Int = max(lasts[row] - firsts[row] + 1, 0)
                self.copy(firsts[row], count, cython.address(out[used]))
                used += count
                out[used] = LF
                used += 1
                edges[row + 1] = used
        return Text(data, offsets, size)


NO_BASES = Bases(b"", 0)
UNKNOWN_BASES = Bases(b"", -1)  # where there is no reference at all
