"""The forms in which these commands print numbers."""

from __future__ import annotations

import numpy as np

from gorpy.kernels.cells import Text
from gorpy.kernels.digits import print_floats
from gorpy.kernels.formatting import round_printed
from gorpy.streams.arrays import Array, Doubles
from gorpy.streams.columns import either, print_numbers


def rounded(values: Doubles, style: str = "g", precision: int = 5) -> Text:
    """As FORM, EFORM and GFORM do."""
    size = values.size
    return round_printed(print_numbers(values.ravel()), style, np.full(size, 1), np.full(size, precision))


def short(values: Doubles) -> Text:
    """At most three decimals. The values are sums of 93rds or their products, so none is near a tie."""
    thousandths = np.rint(values * 1000).astype(np.int64)
    return either(thousandths % 1000 == 0, print_numbers(thousandths // 1000), print_numbers(thousandths / 1000))


def single(values: Array) -> Text:
    return print_floats(values.astype(np.float32).view(np.uint8))
