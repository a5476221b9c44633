"""Between Arrow's arrays and columns, by their buffers: Arrow's own conversions would import pandas."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

from gorpy.data.arrays import Array, Bools, Ints, bounds_of
from gorpy.kernels.text.building import join_groups
from gorpy.kernels.text.cells import Text, padded


def bits_of(bitmap: Any, size: int, offset: int = 0) -> Bools:
    """An absent bitmap is all true."""
    if bitmap is None:
        return np.ones(size, np.bool_)
    return np.unpackbits(np.frombuffer(bitmap, np.uint8), count=offset + size, bitorder="little").view(np.bool_)[
        offset:
    ]


def values_of(array: Any, kind: Any, extra: int = 0) -> Array:
    """Return an array's second buffer, which has its values or, with one `extra`, its offsets."""
    buffer = array.buffers()[1]
    return (
        np.frombuffer(buffer, kind)[array.offset : array.offset + len(array) + extra]
        if buffer
        else np.zeros(extra, kind)
    )


def offsets_of(array: Any) -> Ints:
    """Return the offsets of a string, binary or list array, as 64-bit integers."""
    is_large = (
        pa.types.is_large_string(array.type)
        or pa.types.is_large_binary(array.type)
        or pa.types.is_large_list(array.type)
    )
    return values_of(array, np.int64 if is_large else np.int32, 1).astype(np.int64)


def text_of(array: Any) -> Text:
    """Turn an Arrow array of strings or of binary values into a column."""
    offsets = offsets_of(array)
    data = padded(memoryview(array.buffers()[2] or b"")[offsets[0] : offsets[-1]])
    offsets = (offsets - offsets[0]).astype(np.int32)
    return Text(data, np.column_stack([offsets, np.roll(offsets, -1) + 1]).ravel(), len(array), 2)


def text_array(text: Text, kind: Any) -> Any:
    """Turn a column into an Arrow array. `kind` is one of Arrow's types of string or binary."""
    offsets = bounds_of(text.lengths())
    offsets = offsets if kind in (pa.large_string(), pa.large_binary()) else offsets.astype(np.int32)
    data = join_groups(text, np.array([0, text.size]), b"").data[: offsets[-1]]
    return pa.Array.from_buffers(kind, text.size, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def number_array(values: Array, is_valid: Bools | None) -> Any:
    """Make an Arrow array of numbers, with nulls where they are not valid."""
    bitmap = None if is_valid is None else pa.py_buffer(np.packbits(is_valid, bitorder="little"))
    return pa.Array.from_buffers(
        pa.from_numpy_dtype(values.dtype), len(values), [bitmap, pa.py_buffer(np.ascontiguousarray(values))]
    )
