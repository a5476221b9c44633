"""Read the intensities of a CEL file: text (version 3), binary (version 4) or Command Console."""

from __future__ import annotations

import io
import re
import struct
import warnings
from typing import Any, NamedTuple

import numpy as np

from gorpy.errors import DataError, shown
from gorpy.formats.files import InputFile
from gorpy.formats.text.chunks import pipe_reader, reader_of
from gorpy.formats.text.top import BYTE_ORDER_MARK
from gorpy.streams.arrays import Array, Doubles

MOST_BYTES = 2 << 30
MOST_INTENSITY = 65536
INTENSITY_TYPE = b"affymetrix-calvin-intensity"


class Chip(NamedTuple):
    name: str  # empty if the file does not say
    columns: int
    rows: int

    def __str__(self) -> str:
        return f"{shown(self.name) or 'a chip'} of {self.columns} by {self.rows} cells"


def unzipped(file: InputFile) -> bytes:
    """All of a file, whether or not it is gzipped."""
    read, pieces, size = pipe_reader(file.name, reader_of(file)), [], 0
    while piece := read(1 << 24):
        pieces.append(piece)
        if (size := size + len(piece)) > MOST_BYTES:
            raise DataError(f"{file.name} holds over {MOST_BYTES >> 30} GB, which no array does.")
    return b"".join(pieces)


def read_cel(file: InputFile) -> tuple[Chip, Doubles]:
    """Each cell's mean, with x varying fastest."""
    content = unzipped(file).removeprefix(BYTE_ORDER_MARK)
    readers = {b"[CEL]": _text, struct.pack("<ii", 64, 4): _binary, b"\x3b\x01": _command_console}
    read = next((readers[start] for start in readers if content.startswith(start)), None)
    if read is None:
        raise DataError(f"{file.name} is not a CEL file: it starts with '{shown(content[:20])}'.")
    try:
        chip, stored = read(content)
        if len(stored) != chip.columns * chip.rows or chip.rows < 1:
            raise ValueError(f"it has {len(stored)} intensities for {chip}")
    except (ValueError, struct.error) as error:
        problem = "it ends too soon" if isinstance(error, struct.error) else str(error).rstrip(".")
        raise DataError(f"Cannot read the CEL file {file.name}: {problem}.", "Is it whole?") from error
    with np.errstate(invalid="ignore"):
        means = stored.astype(np.float64)
    if not (is_good := (means >= 0) & (means <= MOST_INTENSITY)).all():
        y, x = divmod(cell := int(is_good.argmin()), chip.columns)
        raise DataError(f"{file.name} is damaged: the cell at x={x}, y={y} has the intensity {means[cell]}.")
    return chip, means


def _chip(header: bytes) -> Chip:
    name, columns, rows = (re.search(each, header) for each in (rb"(?<!\S)(\S+)\.1sq", *_numbers(b"Cols", b"Rows")))
    if not (columns and rows):
        raise ValueError("its header lacks Cols or Rows")
    return Chip(name[1].decode("latin-1") if name else "", int(columns[1]), int(rows[1]))


def _numbers(*keys: bytes) -> list[bytes]:
    return [rb"(?m)^%b= *(\d{1,9})" % key for key in keys]


def _text(content: bytes) -> tuple[Chip, Array]:
    if not (section := re.search(rb"(?m)^\[INTENSITY\][^\[]*?^CellHeader=.*\n", content)):
        raise ValueError("it has no [INTENSITY] section")
    chip, stop = _chip(content[: section.start()]), content.find(b"[", section.end())
    lines = io.BytesIO(content[section.end() : None if stop < 0 else stop])
    with warnings.catch_warnings(action="ignore"):  # of there being no lines
        # The last column shows whether the last line is whole.
        cells = np.loadtxt(lines, "i4,i4,f8,f8", usecols=(0, 1, 2, 4), ndmin=1, encoding="latin-1")
    x, y, means = cells["f0"], cells["f1"], cells["f2"]
    order = (places := y.astype(np.int64) * chip.columns + x).argsort(kind="stable")
    if ((x < 0) | (x >= chip.columns)).any() or (places[order] != np.arange(len(places))).any():
        raise ValueError("some cell is missing, repeated or outside the chip")
    return chip, means[order]


class _Cursor:
    def __init__(self, content: bytes, order: str, offset: int) -> None:
        self._content, self._order, self.offset = content, order, offset

    def take(self, layout: str) -> tuple[Any, ...]:
        values = struct.unpack_from(self._order + layout, self._content, self.offset)
        self.offset += struct.calcsize(self._order + layout)
        return values

    def counted(self, unit: int = 1) -> bytes:
        content: bytes = self.take(f"{self.take('I')[0] * unit}s")[0]
        return content

    def wide(self) -> str:
        return self.counted(2).decode("utf-16-be", "replace")

    def parameters(self) -> dict[str, bytes]:
        triples = [(self.wide(), self.counted(), self.wide()) for _ in range(self.take("I")[0])]
        return {name: value for name, value, _ in triples}

    def floats(self, count: int, stride: int) -> Array:
        content = self.take(f"{count * stride}s")[0]
        return np.ndarray(count, self._order + "f4", content, strides=[stride])


def _binary(content: bytes) -> tuple[Chip, Array]:
    cursor = _Cursor(content, "<", 16)
    (count,), header, *_ = cursor.take("I"), cursor.counted(), cursor.counted(), cursor.counted(), cursor.take("4i")
    return _chip(header), cursor.floats(count, 10)


def _command_console(content: bytes) -> tuple[Chip, Array]:
    cursor = _Cursor(content, ">", 6)
    (group,), kind, *_ = cursor.take("I"), cursor.counted(), cursor.counted(), cursor.wide(), cursor.wide()
    if kind.rstrip(b"\0") != INTENSITY_TYPE:
        raise ValueError(f"it is of the type {shown(kind, 60)}, and RMA takes only {INTENSITY_TYPE.decode()}")
    parameters = cursor.parameters()
    name = parameters.get("affymetrix-array-type", b"").decode("utf-16-be", "replace").rstrip("\0")
    chip = Chip(name, *(int.from_bytes(parameters.get(f"affymetrix-cel-{key}", b"")[:4]) for key in ("cols", "rows")))
    cursor.offset = group
    _, following, count = cursor.take("III")
    for _ in range(min(count, 100)):
        cursor.offset = following
        rows_at, following = cursor.take("II")
        if cursor.wide() == "Intensity":
            _, columns, _, layout = cursor.parameters(), cursor.take("I"), cursor.wide(), cursor.take("bi")
            if (*columns, *layout) != (1, 6, 4):
                raise ValueError("its intensities are not one column of floats")
            (rows,), cursor.offset = cursor.take("I"), rows_at
            return chip, cursor.floats(rows, 4)
    raise ValueError("it has no data set Intensity")
