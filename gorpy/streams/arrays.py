"""Names for the arrays that pass between steps, and small helpers on them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

Array: TypeAlias = "NDArray[Any]"
Bools: TypeAlias = "NDArray[np.bool_]"
Buffer: TypeAlias = "NDArray[np.uint8]"
Doubles: TypeAlias = "NDArray[np.float64]"
Ints: TypeAlias = "NDArray[np.int64]"
Words: TypeAlias = "NDArray[np.uint64]"

TOP_BIT = np.uint64(1 << 63)


def rows_where(mask: Array) -> Ints:
    return mask.nonzero()[0]


def bounds_of(counts: Ints) -> Ints:
    """Where each of these stretches starts, and where the last one ends."""
    bounds = np.zeros(len(counts) + 1, np.int64)
    counts.cumsum(out=bounds[1:])
    return bounds


def spread(values: Array, bounds: Ints) -> Array:
    """Each stretch's value, once for every row in it."""
    return values.repeat(bounds[1:] - bounds[:-1])


def stretch_numbers(bounds: Ints) -> Ints:
    """For each row, the number of the stretch that it lies in."""
    return spread(np.arange(len(bounds) - 1), bounds)


def sort_words(numbers: Array) -> Words:
    """Unsigned words in the order of these integers or doubles, with -0.0 before 0.0 and NaN last."""
    if numbers.dtype != np.float64:
        return numbers.view(np.uint64) ^ TOP_BIT
    bits = np.where(np.isnan(numbers), np.nan, numbers).view(np.int64)
    return (bits ^ (bits >> 63)).view(np.uint64) ^ (~bits.view(np.uint64) & TOP_BIT)
