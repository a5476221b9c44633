"""Read the records of a bigBed file. pybigtools is of no use here: it splits their fields at spaces as well as tabs."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator
from typing import Any

from gorpy.formats.base.input_file import InputFile

MAGIC = 0x8789F2EB
NAME_TREE_HEAD, BLOCK_TREE_HEAD = 32, 48  # the bytes before each tree's root
MAX_BLOCK_BYTES = 256 << 20


def is_bigbed(start: bytes) -> bool:
    """Say whether these first bytes of a file are bigBed's magic number, in either byte order."""
    return start[:4] in (MAGIC.to_bytes(4, "little"), MAGIC.to_bytes(4, "big"))


class BigBed:
    """A bigBed file, with the methods that pybigtools gives a bigWig. Damage is a ValueError or a library's error."""

    is_bigwig = False

    def __init__(self, file: InputFile) -> None:
        self._file, head = file, file.read(0, 64)
        self._order = "<" if head[:4] == MAGIC.to_bytes(4, "little") else ">"
        names_at, _, self._index_at, *_, self._block_bytes = struct.unpack_from(self._order + "8xQQQHHQQI", head)
        (key_bytes,) = struct.unpack(self._order + "I", file.read(names_at + 8, 4))
        leaves = self._leaves(names_at + NAME_TREE_HEAD, f"{key_bytes}s", "II")
        self._chromosomes = {key.rstrip(b"\0").decode(): (number, size) for key, number, size in leaves}

    def chroms(self) -> dict[str, int]:
        """Return each chromosome's length, by its name."""
        return {name: size for name, (_, size) in self._chromosomes.items()}

    def records(self, chromosome: str, start: int = 0) -> Iterator[tuple[Any, ...]]:
        """Yield a chromosome's records that reach a position: the start, the stop and the other fields of each."""
        number, head = self._chromosomes[chromosome][0], struct.Struct(self._order + "III")
        for *_, offset, size in self._leaves(self._index_at + BLOCK_TREE_HEAD, "IIII", "QQ", (number, start)):
            block, at = self._block(offset, size), 0
            while at < len(block):
                own, first, stop = head.unpack_from(block, at)
                rest = block[at + head.size : block.index(0, at + head.size)]
                at += head.size + len(rest) + 1
                if own == number and stop >= start:
                    yield first, stop, *(rest.replace(b"\n", b" ").split(b"\t") if rest else ())

    def _block(self, offset: int, size: int) -> bytes:
        stored = self._file.read(offset, min(size, MAX_BLOCK_BYTES))
        inflater = zlib.decompressobj()
        block = inflater.decompress(stored, MAX_BLOCK_BYTES) if self._block_bytes else stored
        if len(stored) < size or (self._block_bytes and not inflater.eof):
            raise ValueError("a block is cut short or too large")
        return block

    def _leaves(self, root: int, key: str, value: str, reached: tuple[int, int] | None = None) -> Iterator[Any]:
        """Yield the leaves of a tree in order. `key` and `value` are the struct layouts of its items.

        With `reached`, the key is the stretch of the genome that an item covers, and only those items count that lie on
        that chromosome and reach that position.
        """
        waiting, seen = [root], set[int]()
        while waiting:
            if (at := waiting.pop()) in seen:
                raise ValueError("its index leads back to itself")
            seen.add(at)
            is_leaf, count = struct.unpack(self._order + "?xH", self._file.read(at, 4))
            layout = struct.Struct(self._order + key + (value if is_leaf else "Q"))
            items = list(layout.iter_unpack(self._file.read(at + 4, count * layout.size)))
            if reached:
                items = [item for item in items if item[0] <= reached[0] and item[2:4] >= reached]
            if is_leaf:
                yield from items
            else:
                waiting += [item[-1] for item in reversed(items)]
