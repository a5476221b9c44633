"""Find, inflate and make BGZF blocks. A virtual offset is 65536 times a block's, plus one within its content."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

from gorpy.errors import DataError
from gorpy.formats.files import InputFile

END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
MOST_BYTES = 1 << 16  # of a block, and of its content
CONTENT_BYTES = 0xFF00  # what is put in one
AGAIN = "Copy or make the file again."


class Block(NamedTuple):
    """Of its content, the bytes from `start` up to `stop` are wanted."""

    offset: int
    stored: memoryview
    start: int
    stop: int

    def content(self, name: str) -> memoryview:
        import deflate

        try:
            content = deflate.gzip_decompress(self.stored)
        except (deflate.DeflateError, ValueError) as error:
            raise damaged(name, f"the block at byte {self.offset} cannot be inflated") from error
        return memoryview(content)[self.start : self.stop]


def damaged(name: str, what: object) -> DataError:
    return DataError(f"{name} is truncated or damaged: {what}.", AGAIN)


def is_bgzf(file: InputFile) -> bool:
    start = file.read(0, 16)
    return start[:4] == END[:4] and start[10:] == END[10:16]


def check_end(file: InputFile) -> None:
    if file.read(max(0, file.size - len(END)), len(END)) != END:
        raise DataError(f"{file.name} is truncated: it lacks the empty block that ends a block-gzipped file.", AGAIN)


def blocks_in(name: str, stored: bytes, offset: int) -> Iterator[Block]:
    """The whole blocks at the start of these bytes, which lie at this offset."""
    view, at = memoryview(stored), 0
    while at + 18 <= len(stored):
        magic, extra, length = struct.unpack_from("<4s6x6sH", stored, at)
        if magic != END[:4] or extra != END[10:16] or length < 25:
            raise damaged(name, f"no block starts at byte {offset + at}")
        if at + length >= len(stored):
            return
        size = int.from_bytes(stored[at + length - 3 : at + length + 1], "little")
        if size > MOST_BYTES:
            raise damaged(name, f"the block at byte {offset + at} is too large")
        yield Block(offset + at, view[at : at + length + 1], 0, size)
        at += length + 1


def blocks_from(file: InputFile, offset: int, read_bytes: int = MOST_BYTES) -> Iterator[Block]:
    """To the end of the file."""
    while offset < file.size:
        before = offset
        for block in blocks_in(file.name, file.read(offset, max(read_bytes, MOST_BYTES)), offset):
            offset += len(block.stored)
            yield block
        if offset == before:
            raise damaged(file.name, "it ends within a block")


def read_at(file: InputFile, virtual: int, count: int) -> bytes:
    """So many bytes of the content, or fewer at its end."""
    content, skipped = bytearray(), virtual & 0xFFFF
    for block in blocks_from(file, virtual >> 16):
        if skipped > block.stop:
            raise damaged(file.name, f"the block at byte {block.offset} is too short")
        content += block._replace(start=skipped).content(file.name)
        skipped = 0
        if len(content) >= count:
            break
    return bytes(content[:count])


def virtual_offset(file: InputFile, offset: int) -> int:
    """Of this byte of the content."""
    for block in blocks_from(file, 0):
        if offset < block.stop:
            return block.offset << 16 | offset
        offset -= block.stop
    return file.size << 16


def compressed(content: memoryview, level: int) -> bytes:
    import deflate

    blocks: list[bytes | bytearray] = []
    for start in range(0, len(content), CONTENT_BYTES):
        block = content[start : start + CONTENT_BYTES]
        packed = deflate.deflate_compress(block, level)
        blocks += [END[:16], struct.pack("<H", len(packed) + 25), packed]
        blocks.append(struct.pack("<II", deflate.crc32(block), len(block)))
    return b"".join(blocks)
