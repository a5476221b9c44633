"""Decode a .gorz file's header and blocks."""

from __future__ import annotations

import struct
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from gorpy.data.arrays import Buffer, Ints, bounds_of
from gorpy.errors import DataError
from gorpy.formats.base.input_file import MAX_LINE_BYTES, InputFile
from gorpy.kernels.formats import gorz_base128
from gorpy.kernels.formats.compression import inflate
from gorpy.kernels.text.cells import PADDING, Text

PACKED, ZSTD = 1, 2  # bits of a block's type
ZSTD_START = b"\x28\xb5\x2f\xfd"

MAX_TEXT_BYTES = 2 * MAX_LINE_BYTES  # of the blocks that are read together


def damaged(name: str, why: object) -> DataError:
    """Return the error for a damaged or truncated .gorz file."""
    return DataError(f"{name} is damaged or truncated: {why}.", "Copy or write the file again.")


class GorzBlocks:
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
        self._shared = self._shared_strings(*gorz_base128.decode(table)) if packed else None

    def text(self, lines: Buffer, size: int) -> tuple[Buffer, int, int]:
        """Decode block lines, and return their rows in one buffer, its size, and the number of blocks."""
        payloads, bounds, kinds = gorz_base128.decode_lines(lines, size)
        if (kinds < 0).any():
            raise damaged(self.name, "a line is not a block")
        data, bounds = self._inflated(payloads, bounds, kinds & ZSTD)
        if self._shared:
            data, bounds = self._joined(self._unpack(data[start:stop]) for start, stop in pairwise(bounds.tolist()))
        if (data[bounds[bounds > 0] - 1] != ord("\n")).any():
            raise damaged(self.name, "a block ends in the middle of a row")
        return data, int(bounds[-1]), len(kinds)

    def _inflated(self, payloads: Buffer, bounds: Ints, are_zstd: Ints) -> tuple[Buffer, Ints]:
        try:
            data, ends = inflate(payloads, bounds, are_zstd, MAX_LINE_BYTES, MAX_TEXT_BYTES)
        except ValueError as error:
            why = f"a block cannot be inflated, or is too large (over {MAX_LINE_BYTES >> 20} MB)"
            raise damaged(self.name, why) from error
        data.resize(ends[-1] + PADDING, refcheck=False)  # its size was a guess, and a merge holds thousands
        return data, ends

    def _joined(self, blocks: Iterable[Any]) -> tuple[Buffer, Ints]:
        texts, bounds = [], [0]
        for text in blocks:
            texts.append(text)
            bounds.append(bounds[-1] + len(text))
            if bounds[-1] > MAX_TEXT_BYTES:
                raise damaged(self.name, "its blocks are too large")
        return np.frombuffer(b"".join([*texts, bytes(PADDING)]), np.uint8), np.array(bounds)

    def _unpack(self, block: Any) -> Any:
        from gorpy.kernels.formats.gorz_columns import unpack

        assert self._shared
        try:
            return unpack(block, *self._shared, MAX_LINE_BYTES)
        except ValueError as error:
            raise damaged(self.name, f"a packed block cannot be read, as {error}") from error

    def _shared_strings(self, payload: Buffer, size: int) -> tuple[Text, Ints]:
        is_zstd = payload[:size].tobytes().startswith(ZSTD_START)
        data, bounds = self._inflated(payload, np.array([0, size]), np.array([is_zstd], np.int64))
        table = data[: bounds[-1]].tobytes()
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
