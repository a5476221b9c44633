"""Find BGZF blocks and the records in them, and read the bins of a BAI, TBI or CSI index."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cython
import numpy as np
from cython.cimports.gorpy.kernels.text.cells import Bytes, Int, IntsOut, Reader, load, prefetch, unsigned_at

if TYPE_CHECKING:
    from gorpy.kernels import IntArray


def find_blocks(stored: Bytes, last: Int, room: Int) -> tuple[IntArray, IntArray, bool]:
    """Find the whole BGZF blocks at the start of `stored`.

    The search ends with the block at offset `last`, or with the one whose content fills `room`. Return the blocks'
    bounds as stored, their bounds once inflated, and whether something that is not a block follows them.
    """
    size: Int = len(stored)
    result = np.empty((2, size // 26 + 1), np.int64)
    bounds: IntsOut = result[0]
    contents: IntsOut = result[1]
    count: Int = 0
    is_bad: cython.bint = False
    bounds[0] = contents[0] = 0
    while bounds[count] + 18 <= size and bounds[count] <= last and contents[count] < room:
        block: Reader = cython.address(stored[bounds[count]])
        length: Int = (load(block + 10) >> 48) + 1
        is_bad = load(block) & 0xFFFFFFFF != 0x04088B1F or load(block + 10) & 0xFFFFFFFFFFFF != 0x000243420006
        if is_bad or bounds[count] + length > size:
            break
        is_bad = length < 26 or load(block + length - 8) >> 32 > 65536
        if is_bad:
            break
        bounds[count + 1] = bounds[count] + length
        contents[count + 1] = contents[count] + (load(block + length - 8) >> 32)
        count += 1
    return result[0, : count + 1].copy(), result[1, : count + 1].copy(), bool(is_bad)


def find_records(data: Bytes, size: Int, parts: Int, min_length: Int) -> tuple[int, IntArray]:
    """Find the whole records in a buffer. Return where the last one ends, and each one's offset.

    A record starts with the lengths of its `parts` parts, one in BAM and two in BCF. A first part of under `min_length`
    bytes raises ValueError.
    """
    result = np.empty(size // (4 + min_length) + 1, np.int64)
    offsets: IntsOut = result
    start: Reader = cython.address(data[0])
    at: Int = 0
    count: Int = 0
    first: Int = min_length
    with cython.nogil:
        while at + 4 * parts <= size:
            first = cython.cast(cython.int, load(start + at))
            length: Int = 4 + first if parts == 1 else 8 + first + unsigned_at(start + at + 4, 4)
            if first < min_length or at + length > size:
                break
            offsets[count] = at
            count += 1
            at += length
            for line in range(4):  # where the next records start is not known, so all that lies ahead is fetched
                prefetch(start + at + 4096 + 64 * line)
    if first < min_length:
        raise ValueError("a record is too short")
    return at, result[:count]


def read_bins(
    data: Bytes, size: Int, references: Int, shift: Int, depth: Int, is_csi: cython.bint
) -> tuple[IntArray, IntArray]:
    """Read the index bins of up to `references` references, as many as lie whole at the start of a padded buffer.

    Return two tables. The first has a row for each bin: the positions that it runs from and up to; where its first
    record starts and its last one ends; and, in a CSI, where the first record starts that overlaps its beginning. The
    second has a row for each reference, and one more: its first bin, its offset, and the length of the linear index
    that ends it.
    """
    references = min(references, size // 4)
    bin_table, reference_table = np.empty((size // 24 + 1, 5), np.int64), np.zeros((references + 1, 3), np.int64)
    bins: IntsOut = bin_table.ravel()
    firsts: IntsOut = reference_table.ravel()
    start: Reader = cython.address(data[0])
    at: Int = 0
    count: Int = 0
    whole: Int = 0
    with cython.nogil:
        while whole < references:
            left: Int = cython.cast(cython.uint, load(start + at))
            at += 4
            while left and at <= size:
                number: Int = cython.cast(cython.uint, load(start + at))
                overlapping: Int = load(start + at + 4) if is_csi else 0
                at += 16 if is_csi else 8
                chunks: Int = cython.cast(cython.uint, load(start + at - 4))
                level: Int = 0
                while level <= depth and number >= cython.cast(Int, 1) << 3 * level:
                    number -= cython.cast(Int, 1) << 3 * level
                    level += 1
                if level <= depth and chunks and at + 16 * chunks <= size:  # the bin beyond the last holds counts
                    bins[5 * count] = number << shift + 3 * (depth - level)
                    bins[5 * count + 1] = number + 1 << shift + 3 * (depth - level)
                    bins[5 * count + 2] = load(start + at)
                    bins[5 * count + 3] = 0
                    bins[5 * count + 4] = overlapping
                    for chunk in range(chunks):
                        bins[5 * count + 2] = min(bins[5 * count + 2], cython.cast(Int, load(start + at + 16 * chunk)))
                        bins[5 * count + 3] = max(
                            bins[5 * count + 3], cython.cast(Int, load(start + at + 16 * chunk + 8))
                        )
                    count += 1
                at += 16 * chunks
                left -= 1
            if not is_csi:
                firsts[3 * whole + 2] = cython.cast(cython.uint, load(start + min(at, size)))
                at += 4 + 8 * firsts[3 * whole + 2]
            if at > size:
                break
            whole += 1
            firsts[3 * whole] = count
            firsts[3 * whole + 1] = at
    return bin_table[: firsts[3 * whole]], reference_table[: whole + 1]
