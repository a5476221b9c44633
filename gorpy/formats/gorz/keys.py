"""Find the blocks of a .gorz file by their keys. A block's key is the locus of its last row."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from gorpy.formats.files import InputFile, Span
from gorpy.formats.gorz.blocks import damaged
from gorpy.streams.arrays import rows_where
from gorpy.streams.loci import Locus
from gorpy.streams.ranges import FAR, Ends, Regions

# Enough to hold the rest of a usual block line, and the key of the next.
PROBE_BYTES = 16 << 10
END: Locus = (b"\xff", 0)


class BlockKeys:
    """Bisects the file, and remembers each key that it reads, so that nearby searches share their first steps."""

    def __init__(self, file: InputFile, start: int) -> None:
        self._file = file
        # The line before the first block stands for the start of the genome, and the end of the file for its end.
        self._starts = [start - 1, file.size]
        self._keys: list[Locus] = [(b"", -FAR), END]
        self._nexts: dict[int, int] = {}  # for some line starts, the next

    def first_reaching(self, locus: Locus) -> tuple[int, Locus]:
        """The start and key of the first block whose key is at or after the locus."""
        guided = True
        while True:
            at = max(1, bisect_left(self._keys, locus))
            low, high = self._starts[at - 1], self._starts[at]
            if self._nexts.get(low) == high:
                return high, self._keys[at]
            (chromosome, first), (other, last) = self._keys[at - 1], self._keys[at]
            # Every other probe guesses that positions are evenly spread. Those between keep the worst case short.
            share = (locus[1] - first) / (last - first) if guided and chromosome == other and last > first else 0.5
            guided = not guided
            guess = low + int((high - low) * share) - PROBE_BYTES // 2
            if guess <= low or self._probe(guess) >= high:
                self._nexts[low] = self._probe(low)

    def last_key(self) -> Locus | None:
        self.first_reaching(END)
        return self._keys[-2] if len(self._keys) > 2 else None

    def after(self, start: int) -> int:
        """Where the block that starts here ends."""
        if start not in self._nexts:
            self._nexts[start] = self._probe(start)
        return self._nexts[start]

    def spans(self, regions: Regions) -> Iterator[Span]:
        """The blocks that may hold rows of the regions. Those of one search may come again in the next."""
        for chromosome, starts, stops in regions.chromosomes:
            is_open = regions.onward and chromosome == regions.chromosomes[-1][0]
            if regions.ends is not Ends.POSITION:  # nothing is known of how long a row can be
                starts, stops = starts[:1] * 0 - FAR, stops[-1:]
            elif len(starts) > 64:
                apart = rows_where(
                    starts[1:] - stops[:-1] > self._block_length(chromosome, int(starts[len(starts) // 2]))
                )
                starts, stops = starts[[0, *(apart + 1)]], stops[[*apart, -1]]
            for number, (start, stop) in enumerate(zip(starts.tolist(), stops.tolist(), strict=True), 1):
                first, key = self.first_reaching((chromosome, start))
                if is_open and number == len(starts):
                    yield first, self._file.size
                elif first < self._file.size:
                    last = first if key > (chromosome, stop) else self.first_reaching((chromosome, stop + 1))[0]
                    yield first, self.after(last)

    def _block_length(self, chromosome: bytes, position: int) -> int:
        """About how many positions a block covers here. Regions that are nearer together are not worth telling apart."""
        start, key = self.first_reaching((chromosome, position))
        before = self._keys[bisect_left(self._starts, start) - 1]
        return key[1] - before[1] if before[0] == key[0] else 0

    def _probe(self, offset: int) -> int:
        """Learn the key of the first line that starts after this offset, and give its start."""
        content = self._file.read(offset, PROBE_BYTES)
        found = content.find(b"\n") + 1
        start = offset + found if found else self._file.line_start(offset + len(content) + 1)
        at = bisect_right(self._starts, start)
        if self._starts[at - 1] != start:
            head = content[found : found + 300] if 0 < found < len(content) - 300 else self._file.read(start, 4096)
            try:
                chromosome, position, _ = head.split(b"\t", 2)
                key = (chromosome, int(position))
            except ValueError as error:
                raise damaged(self._file.name, "a line is not a block") from error
            if not self._keys[at - 1] <= key <= self._keys[at]:
                raise damaged(self._file.name, "its blocks are out of genomic order")
            self._starts.insert(at, start)
            self._keys.insert(at, key)
        return start
