"""Read a .bai, .tbi or .csi index, and check that it is its file's."""

from __future__ import annotations

import os
import struct
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from gorpy.errors import DataError
from gorpy.formats.bgzf.blocks import blocks_in, is_bgzf, read_at
from gorpy.formats.files import InputFile, Span
from gorpy.formats.planning import Runs
from gorpy.kernels.bgzf import read_bins
from gorpy.kernels.cells import new_buffer, padded
from gorpy.streams.arrays import Buffer, Ints, rows_where
from gorpy.streams.context import Context
from gorpy.streams.ranges import Ends

MOST_INDEX_BYTES = 1 << 30
WINDOW_SHIFT = 14  # of the linear index


class Tabix(NamedTuple):
    """What an index of text says of it. Columns count from 1."""

    columns: tuple[int, int, int]  # of the chromosome, the start and the end
    names: list[bytes]


def find_index(context: Context, file: InputFile, given: str | None, endings: Sequence[str]) -> InputFile | None:
    """The one that is given, or else the first that stands after the file's ending, or in its place."""
    if given is not None:
        context.note(f"{file.name}: index {given}")
        return InputFile(context, given, context.path(given))
    stems = [(file.name, file.path), (os.path.splitext(file.name)[0], os.path.splitext(file.path)[0])]
    for ending in endings:
        for name, path in stems[: 2 if ending in (".bai", ".crai") else 1]:
            if path and context.files.is_file(path + ending):
                context.note(f"{file.name}: index {name}{ending}")
                return InputFile(context, name + ending, path + ending)
    return None


def misfit(index: InputFile, file: InputFile) -> DataError:
    return DataError(
        f"The index {index.name} does not fit {file.name}: the file is truncated or changed, or the index is damaged.",
        "Copy both again; or make the index anew, or remove it.",
    )


class BinIndex:
    """Call `bind` before it is used."""

    is_ordered = True

    def __init__(self, index: InputFile, file: InputFile) -> None:
        self._misfit, self._file = misfit(index, file), file
        self.tabix: Tabix | None = None
        try:
            self._read(*_content(index))
        except (struct.error, ValueError) as error:
            raise DataError(f"{index.name} is damaged, or is not an index.", "Make it anew, or remove it.") from error

    def _read(self, data: Buffer, size: int) -> None:
        self._data, content = data, data.data[:size]
        kind, shift, depth = bytes(content[:4]), WINDOW_SHIFT, 5
        if kind == b"CSI\1":
            shift, depth, length = struct.unpack_from("<III", content, 4)
            description, count_at, start = bytes(content[16 : 16 + length]), 16 + length, 20 + length
        elif kind == b"TBI\1":
            start = 36 + struct.unpack_from("<I", content, 32)[0]
            description, count_at = bytes(content[8:start]), 4
        else:
            description, count_at, start = b"", 4, 8
        (count,) = struct.unpack_from("<I", content, count_at)
        if kind not in (b"CSI\1", b"TBI\1", b"BAI\1") or shift + 3 * depth > 61 or 4 * count > len(content):
            raise ValueError(kind)
        if description:
            self.tabix = Tabix(struct.unpack_from("<iii", description, 4), description[28:].split(b"\0")[:-1])
        self._bins, self._references = read_bins(data, size, start, count, shift, depth, kind == b"CSI\1")

    def bind(
        self, names: Sequence[bytes], start: int, name_of: Callable[[bytes], bytes | None], with_ends: bool
    ) -> BinIndex:
        """`names` are the references', and the file's records lie from `start` on. `name_of` gives the chromosome of
        the record that some bytes start with, if it has one. `with_ends` says that the index goes by column 3."""
        self._name_of, self._with_ends = name_of, with_ends
        firsts = self._references[:, 0]
        used = rows_where(np.diff(firsts))
        if len(used) and (used[-1] >= len(names) or self._bins[:, 2:].min() < 0):
            raise self._misfit
        starts = np.minimum.reduceat(self._bins[:, 2], firsts[used])
        order = starts.argsort()
        starts, stops = starts[order], np.append(start, np.maximum.reduceat(self._bins[:, 3], firsts[used])[order])
        self._numbers, end = used[order].tolist(), int(stops[-1])
        self._runs = Runs([names[number] for number in self._numbers], [start, *starts.tolist()[1:], end])
        if end >> 16 > self._file.size or self._runs.offsets != sorted(self._runs.offsets):
            raise self._misfit
        # One chromosome starts where the last one stopped; but a block's end has two offsets.
        for run in rows_where(starts[1:] != stops[1:-1]).tolist():
            if self._content_at(int(starts[run + 1])) != self._content_at(int(stops[run + 1])):
                raise self._misfit
        self._expect(end, None)
        return self

    def _content_at(self, virtual: int) -> bytes:
        try:
            return read_at(self._file, virtual, 4096)
        except DataError as error:
            raise self._misfit from error

    def _expect(self, virtual: int, name: bytes | None) -> None:
        if self._name_of(self._content_at(virtual)) != name:
            raise self._misfit

    def runs(self) -> Runs:
        return self._runs if self._numbers else Runs([], self._runs.offsets[:1])

    def spans(self, run: int, starts: Ints, stops: Ints, ends: Ends) -> Iterable[Span]:
        """Records are in order of their starts. So those of a bin that ends before a region come before the region's
        own, and those of a bin that starts after it come after them."""
        number, (first, last) = self._numbers[run], self._runs.offsets[run : run + 2]
        (first_bin, linear_at, windows), stop_bin = self._references[number], self._references[number + 1, 0]
        bins = self._bins[first_bin:stop_bin]
        self._expect(int(bins[:, 2].min()), self._runs.names[run])
        starts, stops = starts - 2, stops + 1  # an index may count from 0 or from 1
        lows = np.full(len(starts), first)
        if ends is Ends.POSITION or (ends is Ends.THIRD_COLUMN and self._with_ends):
            linear = np.frombuffer(self._data, "<i8", windows, linear_at)
            lows = np.maximum(lows, _greatest_up_to(np.arange(windows) << WINDOW_SHIFT, linear, starts))
            lows = np.maximum(lows, _greatest_up_to(bins[:, 0], bins[:, 4], starts))
        if ends is Ends.POSITION:
            lows = np.maximum(lows, _greatest_up_to(bins[:, 1], bins[:, 3], starts))
        highs = last - _greatest_up_to(-bins[:, 0], last - bins[:, 2], -stops)
        lows, highs = lows[lows < highs], highs[lows < highs]
        is_apart = np.ones(len(lows) + 1, np.bool_)
        is_apart[1:-1] = lows[1:] >> 16 > highs[:-1] >> 16  # so that no block is inflated twice
        return zip(lows[is_apart[:-1]].tolist(), highs[is_apart[1:]].tolist(), strict=True)


def _greatest_up_to(keys: Ints, values: Ints, limits: Ints) -> Ints:
    """For each limit, the greatest value whose key is at most that; or 0."""
    order = keys.argsort(kind="stable")
    return np.maximum.accumulate(np.append(0, values[order]))[keys[order].searchsorted(limits, "right")]


def _content(index: InputFile) -> tuple[Buffer, int]:
    """In a padded buffer, and its size."""
    stored = index.read(0, MOST_INDEX_BYTES)
    if not is_bgzf(index):
        return padded(stored), len(stored)
    blocks = blocks_in(index.name, stored, 0, MOST_INDEX_BYTES)
    if blocks.end < index.size:
        raise ValueError("damaged or too large")
    data = new_buffer(blocks.stop)
    blocks.inflate(index.name, data)
    return data, blocks.stop
