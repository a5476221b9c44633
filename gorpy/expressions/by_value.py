"""The one way in which an expression may call Python for each value. Every use of it is a known slow spot."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gorpy.kernels.cells import Text
from gorpy.kernels.keys import KeyTable
from gorpy.kernels.render import side_by_side
from gorpy.streams.arrays import Bools


def test_each_value(text: Text, test: Callable[[str], object]) -> Bools:
    """Whether each cell passes. The test is called once for each distinct cell."""
    table = KeyTable()
    numbers = table.add(text)
    cells = side_by_side([table.keys()]).content().tobytes().decode(errors="surrogateescape").split("\n")[:-1]
    return np.fromiter(map(bool, map(test, cells)), np.bool_, len(cells)).take(numbers)
