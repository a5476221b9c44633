"""Find the blocks of a .gorz file that may hold certain rows, by bisection on their keys."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from gorpy.data.loci import Locus
from gorpy.formats.base.input_file import InputFile, OffsetSpan
from gorpy.formats.gorz.blocks import damaged
from gorpy.genome.ranges import FAR, Ends, Regions, merge_intervals
from gorpy.kernels.formats.gorz_blocks import BlockFinder
from gorpy.kernels.text.cells import Text

T = TypeVar("T")


class BlockKeys:
    """A search over the keys of a .gorz file's blocks. A key is the locus of the block's last row.

    A block is known by its offset. The file's size stands for no block.
    """

    def __init__(self, file: InputFile, start: int) -> None:
        self._file, self._start = file, start
        self.names: dict[int, list[bytes]] = {}  # the chromosomes of the blocks that have been looked into
        self.answers: dict[bytes, bool] = {}  # whether the file has each chromosome that has been asked for

    def first_reaching(self, locus: Locus) -> int:
        """Return the first block whose key is at or after the locus."""
        return int(self._find(BlockFinder.first_reaching, Text.of([locus[0]]), np.array([locus[1]]))[0])

    def key(self, block: int) -> Locus:
        """Return the locus of a block's last row."""
        return self._find(BlockFinder.key, block)

    def last_key(self) -> Locus | None:
        """Return the locus of the file's last row, or None if it has no blocks."""
        block = self._find(BlockFinder.last)
        return self.key(block) if block >= 0 else None

    def after(self, block: int) -> int:
        """Return the offset at which a block ends, and the next one starts."""
        return int(self._find(BlockFinder.ends, np.array([block]))[0])

    def spans(self, regions: Regions) -> Iterator[OffsetSpan]:
        """Yield the spans of whole blocks that may hold rows of these regions."""
        for chromosome, starts, stops in regions.chromosomes:
            if regions.ends is not Ends.POSITION:  # nothing is known of how long a row can be
                starts, stops = np.array([-FAR]), stops[-1:]
            starts, stops = merge_intervals(starts, stops)
            ends = np.column_stack([starts, stops + 1]).ravel()
            firsts, lasts = self._find(BlockFinder.first_reaching, Text.of([chromosome]), ends).reshape(-1, 2).T
            if regions.onward and chromosome == regions.chromosomes[-1][0]:
                lasts[-1] = self._file.size
            firsts, lasts = merge_intervals(firsts, lasts)
            yield from zip(firsts.tolist(), self._find(BlockFinder.ends, lasts).tolist(), strict=True)

    def _find(self, method: Callable[..., T], *arguments: object) -> T:
        file = self._file
        try:
            return file.using(lambda fd: method(BlockFinder(fd, file.fetch, self._start, file.size), *arguments))
        except ValueError as error:
            raise damaged(file.name, "a line is not a block") from error
