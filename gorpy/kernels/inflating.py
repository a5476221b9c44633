"""Inflate many blocks in one call, with the libdeflate that the package `deflate` holds.

The package's own functions take the interpreter's lock back after each block, which leaves a second thread no gain.
"""

from __future__ import annotations

import ctypes
from typing import TYPE_CHECKING

import cython
import numpy as np
from cython.cimports.gorpy.kernels.cells import Bytes, BytesOut, Int, Ints, IntsOut
from cython.cimports.gorpy.kernels.inflating import INSUFFICIENT_SPACE, SUCCESS, Allocate, Decompress, Free
from deflate import _deflate

from gorpy.kernels.cells import new_buffer

if TYPE_CHECKING:
    from gorpy.kernels import ByteArray, IntArray

LIBRARY = ctypes.CDLL(_deflate.__file__)


def _address(function: str) -> int:
    return ctypes.c_size_t.from_buffer(LIBRARY["libdeflate_" + function]).value


ALLOCATE = cython.declare(cython.size_t, _address("alloc_decompressor"))
FREE = cython.declare(cython.size_t, _address("free_decompressor"))
DECOMPRESS = cython.declare(cython.size_t, _address("zlib_decompress"))


def inflate(stored: Bytes, bounds: Ints, most_each: Int, most: Int) -> tuple[ByteArray, IntArray]:
    """The zlib streams between these bounds: their contents in one buffer, and the bounds there.

    Damage is a ValueError, and so is content of over `most_each` bytes in one stream or `most` in all.
    """
    result = np.zeros(len(bounds), np.int64)
    ends: IntsOut = result
    room: Int = min(6 * (bounds[len(bounds) - 1] - bounds[0]) + (128 << 10), most)  # a stream does not tell its size
    buffer = new_buffer(room)
    size: cython.size_t = 0
    done: Int = 0
    while True:
        out: BytesOut = buffer
        status: Int = SUCCESS
        state = cython.cast(Allocate, ALLOCATE)()
        if not state:
            raise MemoryError
        with cython.nogil:
            while done + 1 < bounds.shape[0] and status == SUCCESS:
                status = cython.cast(Decompress, DECOMPRESS)(
                    state,
                    cython.address(stored[bounds[done]]),
                    bounds[done + 1] - bounds[done],
                    cython.address(out[ends[done]]),
                    min(room - ends[done], most_each),
                    cython.address(size),
                )
                ends[done + 1] = ends[done] + size
                done += status == SUCCESS
            cython.cast(Free, FREE)(state)
        if status == SUCCESS:
            return buffer, result
        if status != INSUFFICIENT_SPACE or room >= min(ends[done] + most_each, most):
            raise ValueError
        room = min(4 * room, ends[done] + most_each, most)
        grown = new_buffer(room)
        grown[: ends[done]] = buffer[: ends[done]]
        buffer = grown
