"""Turn Arrow's values into cells."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

from gorpy.data.arrays import Ints, rows_where
from gorpy.data.arrow.buffers import bits_of, offsets_of, text_of, values_of
from gorpy.data.arrow.times import is_moment, moments
from gorpy.data.cells import concat_cells, filled
from gorpy.data.lists import Lists
from gorpy.data.parts import Numbers, Part
from gorpy.kernels.numbers.printing import print_floats
from gorpy.kernels.text.cells import Text
from gorpy.kernels.text.characters import translated
from gorpy.kernels.text.strings import cut

WITHOUT_BREAKS = bytes.maketrans(b"\n\t", b"__")
IS = pa.types


def column_of(array: Any) -> Part:
    """A null is empty, and a nested value is its leaves, joined by commas."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        return column_of(array.storage)
    if IS.is_dictionary(kind):
        if array.null_count or len(array.dictionary) > len(array):
            return column_of(array.dictionary_decode())
        return column_of(array.dictionary).take(_integers(array.indices))
    return with_nulls(array, _values(array))


def with_nulls(array: Any, part: Part) -> Part:
    """Empty the cells whose values in the array are null."""
    if not array.null_count or IS.is_null(array.type):
        return part
    rows = rows_where(bits_of(array.buffers()[0], len(array), array.offset))
    return filled(len(array), rows, part.take(rows).text(), b"")


def _values(array: Any) -> Part:
    kind, size = array.type, len(array)
    if IS.is_null(kind) or not size:
        return Text.constant(b"", size)
    if IS.is_boolean(kind):
        return Text.of([b"false", b"true"]).take(bits_of(array.buffers()[1], size, array.offset).astype(np.int64))
    if IS.is_float64(kind):
        return Numbers(values_of(array, np.float64))
    if IS.is_floating(kind):
        return print_floats(values_of(array, f"f{kind.byte_width}").astype(np.float32).view(np.uint8))
    if is_moment(kind):
        return moments(array)
    if (IS.is_integer(kind) and not IS.is_uint64(kind)) or IS.is_duration(kind):
        return Numbers(_integers(array))
    if IS.is_decimal(kind):
        return _decimals(array)
    if IS.is_struct(kind):
        return concat_cells(*[piece for field in array.flatten() for piece in (b",", column_of(field).text())][1:])
    if IS.is_fixed_size_list(kind):
        return _values(array.cast(pa.list_(kind.value_type)))
    if IS.is_nested(kind):
        return Lists(column_of(array.values).text(), offsets_of(array)).joined()
    if kind not in (pa.string(), pa.binary(), pa.large_string(), pa.large_binary()):
        array = array.cast(pa.string() if IS.is_uint64(kind) else pa.large_binary())
    text = text_of(array)
    content = text.data[: int(text.edges[-2])]
    return translated(text, WITHOUT_BREAKS) if content.min(initial=255) <= ord("\n") else text


def _integers(array: Any) -> Ints:
    return values_of(array, f"{'iu'[IS.is_unsigned_integer(array.type)]}{array.type.byte_width}").astype(np.int64)


def _decimals(array: Any) -> Text:
    """Arrow would print a small one with an exponent."""
    import pyarrow.compute as pc

    kind = array.type
    unscaled = array.view(getattr(pa, f"decimal{kind.bit_width}")(kind.precision, 0)).cast(pa.string())
    if kind.scale <= 0:
        return text_of(unscaled)
    digits = text_of(pc.utf8_lpad(pc.utf8_ltrim(unscaled, "-"), kind.scale + 1, "0"))
    signs = Text.of([b"", b"-"]).take(bits_of(pc.starts_with(unscaled, "-").buffers()[1], len(array)).astype(np.int64))
    points = np.maximum(digits.lengths() - kind.scale, 0)
    return concat_cells(signs, cut(digits, 0 * points, points), b".", cut(digits, points, digits.lengths()))


def uuids(array: Any) -> Text:
    """Spell UUIDs in hexadecimal, with their four dashes. The cells of nulls are arbitrary."""
    stored = getattr(array, "storage", array)
    octets = np.frombuffer(stored.buffers()[1], np.uint8, 16 * len(stored), 16 * stored.offset).reshape(-1, 16, 1)
    digits = np.frombuffer(b"0123456789abcdef", np.uint8)[np.concatenate([octets >> 4, octets & 15], axis=2)]
    spelt = np.ascontiguousarray(np.insert(digits.reshape(-1, 32), [8, 12, 16, 20], ord("-"), axis=1))
    return text_of(pa.Array.from_buffers(pa.binary(36), len(stored), [None, pa.py_buffer(spelt)]).cast(pa.binary()))
