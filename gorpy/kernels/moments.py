"""Gather each group's spread in one pass, without the cancellation that a plain sum of squares suffers."""

from __future__ import annotations

import cython
from cython.cimports.gorpy.kernels.cells import Doubles, DoublesOut, Int, Ints
from cython.cimports.libc.math import fabs, isinf


def add_moments(groups: Ints, values: Doubles, remainders: Doubles, moments: DoublesOut) -> None:
    """Add each row to its group's seven moments, which are described in `streams.moments.Moments`.

    `remainders` is empty, or holds what each value lost in becoming a double.
    """
    has_remainders: cython.bint = remainders.shape[0] > 0
    with cython.nogil:
        for row in range(groups.shape[0]):
            own: cython.p_double = cython.address(moments[7 * groups[row]])
            value: float = values[row]
            remainder: float = remainders[row] if has_remainders else 0
            count: Int = cython.cast(Int, own[0]) + 1
            if count == 1:
                own[1] = value
                own[2] = remainder
            deviation: float = (value - own[1] + remainder - own[2]) * own[3]
            if fabs(deviation) > 1e100:
                deviation = _rescaled(own, value - own[1] + remainder - own[2])
            own[0] = count
            own[4] += deviation
            own[5] += deviation * deviation
            own[6] += value * value
            if count & (count - 1) == 0:
                _recentre(own)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _rescaled(own: cython.p_double, deviation: float) -> float:
    """Lower the scale until this deviation's square is far from overflowing, and give the deviation in that scale."""
    step: float = 2.0**-256
    while fabs(deviation * own[3]) > 1e100 and not isinf(deviation):
        own[3] *= step
        own[4] *= step
        own[5] *= step * step
    return deviation * own[3]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _recentre(own: cython.p_double) -> cython.void:
    """Move the centre to the mean so far. That is done whenever the count doubles, so the centre is always the mean of
    at least half the values, and lies within a standard deviation of the mean of all."""
    centre: float = own[2] + own[4] / own[0] / own[3]
    shift: float = (centre - own[2]) * own[3]
    own[2] = centre
    own[5] += shift * (own[0] * shift - 2 * own[4])
    own[4] -= own[0] * shift
