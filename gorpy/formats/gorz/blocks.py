"""Decode a .gorz file's header and blocks."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from gorpy.errors import DataError
from gorpy.formats.files import MOST_LINE_BYTES, InputFile
from gorpy.kernels import base128
from gorpy.kernels.cells import PADDING, Text
from gorpy.streams.arrays import Buffer, Ints, bounds_of

PACKED, ZSTD = 1, 2  # bits of a block's type
ZSTD_START = b"\x28\xb5\x2f\xfd"

# A block does not say how large it is. The first size holds what gorpy and GORpipe write, but for a longer row.
BLOCK_BYTES = 128 << 10
INFLATED_SIZES = (BLOCK_BYTES, 8 << 20, MOST_LINE_BYTES)


def damaged(name: str, why: object) -> DataError:
    return DataError(f"{name} is damaged or truncated: {why}.", "Copy or write the file again.")


class Blocks:
    """The header of a file, and with it all that is needed to decode the block lines after `start`."""

    def __init__(self, file: InputFile) -> None:
        self.name = file.name
        line, self.start = b"##", 0
        while line.startswith(b"##"):
            stop = file.line_start(self.start + 1)
            line, self.start = file.read(self.start, stop - self.start), stop
        if not line:
            raise DataError(f"{self.name} is empty: it has no header.")
        if file.read(file.size - 1, 1) != b"\n":
            raise damaged(self.name, "its last line is cut short")
        names, packed, table = line[:-1].removeprefix(b"#").partition(b"\0")
        self.names = names.decode(errors="surrogateescape").split("\t")
        if len(self.names) < 2:
            raise damaged(self.name, "its first line is not a header")
        self._shared = self._shared_strings(base128.decode(table).tobytes()) if packed else None

    def text(self, lines: Buffer, size: int) -> tuple[Buffer, int, int]:
        """The rows of these block lines in one buffer, its size, and the number of blocks."""
        payloads, table = base128.decode_lines(lines, size)
        view = payloads.data
        inflaters: dict[int, Callable[[Any], Any]] = {}
        texts = []
        total = 0
        for kind, start, stop in table.tolist():
            if kind < 0:
                raise damaged(self.name, "a line is not a block")
            inflate = inflaters.get(kind) or inflaters.setdefault(kind, self._inflater(kind & ZSTD))
            text = inflate(view[start:stop])
            text = self._unpack(text) if self._shared else text
            total += len(text)
            if total > 2 * MOST_LINE_BYTES:
                raise damaged(self.name, "its blocks are too large")
            if len(text) and text[-1] != 10:
                raise damaged(self.name, "a block ends in the middle of a row")
            texts.append(text)
        return np.frombuffer(b"".join([*texts, bytes(PADDING)]), np.uint8), total, len(texts)

    def _inflater(self, is_zstd: int) -> Callable[[Any], Any]:
        decompress: Callable[[Any, int], Any]
        failure: type[Exception]
        if is_zstd:
            import zstandard

            decompress, failure = _zstd_decompressor(), zstandard.ZstdError
        else:
            import deflate

            decompress, failure = deflate.zlib_decompress, deflate.DeflateError

        def inflate(payload: Any) -> Any:
            for most in INFLATED_SIZES:
                try:
                    return decompress(payload, most)
                except failure:
                    continue
            raise damaged(self.name, f"a block cannot be inflated, or is too large (over {MOST_LINE_BYTES >> 20} MB)")

        return inflate

    def _unpack(self, block: Any) -> Any:
        from gorpy.kernels.packed import unpack

        assert self._shared
        try:
            return unpack(block, *self._shared, MOST_LINE_BYTES)
        except ValueError as error:
            raise damaged(self.name, f"a packed block cannot be read, as {error}") from error

    def _shared_strings(self, payload: bytes) -> tuple[Text, Ints]:
        table = bytes(self._inflater(payload.startswith(ZSTD_START))(payload))
        columns: list[list[bytes]] = [[] for _ in self.names]
        column, rest = 0, table[2:]
        try:
            for _ in range(*struct.unpack_from(">H", table)):
                step, count = struct.unpack_from(">BH", rest)
                column += step
                *columns[column], rest = rest[3:].split(b"\0", count)
        except (struct.error, IndexError) as error:
            raise damaged(self.name, "the table in its header cannot be read") from error
        strings = [string for strings in columns for string in strings]
        return Text.of(strings), bounds_of(np.array([len(strings) for strings in columns]))


def _zstd_decompressor() -> Callable[[Any, int], bytes]:
    import zstandard

    decompressor = zstandard.ZstdDecompressor()

    def decompress(payload: Any, most: int) -> bytes:
        if zstandard.frame_content_size(payload) > most:  # the library would trust this size over ours
            raise zstandard.ZstdError
        return decompressor.decompress(payload, max_output_size=most, allow_extra_data=False)

    return decompress
