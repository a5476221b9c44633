"""Accumulate each group's variance in one pass, without the cancellation that a plain sum of squares suffers."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cython
import numpy as np
from cython.cimports.gorpy.kernels.text.cells import Doubles, DoublesOut, Int, Ints
from cython.cimports.libc.math import fabs, isinf, sqrt

if TYPE_CHECKING:
    from gorpy.kernels import DoubleArray

# How far, relatively, a result by GORpipe's formula may be from the accurate one and still count as right.
TOLERANCE = cython.declare(cython.double, 1e-11)


def add_moments(groups: Ints, values: Doubles, remainders: Doubles, moments: DoublesOut) -> None:
    """Add each row to its group's seven moments, which are described in `operators.aggregate.moments.Moments`.

    `remainders` is empty, or holds what each value lost in becoming a double.
    """
    has_remainders: cython.bint = remainders.shape[0] > 0
    with cython.nogil:
        for row in range(groups.shape[0]):
            own: cython.p_double = cython.address(moments[7 * groups[row]])
            value: float = values[row]
            remainder: float = remainders[row] if has_remainders else 0
            count: Int = cython.cast(Int, own[0]) + 1
            own[0] = count
            own[6] += value * value
            if count == 1:
                own[1] = value
                own[2] = remainder
                own[5] = value - value  # NaN if it is infinite
                continue
            deviation: float = (value - own[1] + remainder - own[2]) * own[3]
            if fabs(deviation) > 1e100:
                deviation = _rescaled(own, value - own[1] + remainder - own[2])
            own[4] += deviation
            own[5] += deviation * deviation
            if count >= 16 and count & (count - 1) == 0:
                _recentre(own)


def standard_deviations(moments: Doubles, ddof: float) -> DoubleArray:
    """Return each group's standard deviation from its moments, dividing by n - ddof."""
    result = np.empty(len(moments) // 7)
    out: DoublesOut = result
    with cython.nogil:
        for group in range(out.shape[0]):
            count: float = moments[7 * group]
            total: float = moments[7 * group + 4]
            squares: float = moments[7 * group + 5] - total * total / count
            out[group] = sqrt((0 if squares < 0 else squares) / (count - ddof)) / moments[7 * group + 3]
    return result


def plain_where_accurate(plain: Doubles, accurate: Doubles) -> DoubleArray:
    """Return the results of GORpipe's plain formula where they are within TOLERANCE, and else the accurate ones.

    That keeps GORpipe's last digits wherever its answer is right.
    """
    result = np.empty(len(plain))
    out: DoublesOut = result
    with cython.nogil:
        for row in range(plain.shape[0]):
            is_right: cython.bint = fabs(plain[row] - accurate[row]) < TOLERANCE * fabs(accurate[row])
            out[row] = plain[row] if is_right else accurate[row]
    return result


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _rescaled(own: cython.p_double, deviation: float) -> float:
    """Lower the scale until this deviation's square is far from overflowing, and return the deviation in that scale."""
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
    """Move the centre to the mean so far.

    That is done whenever the count doubles, from 16 on, so the centre is the mean of at least half the values, and lies
    within a standard deviation of the mean of all.
    """
    centre: float = own[2] + own[4] / own[0] / own[3]
    shift: float = (centre - own[2]) * own[3]
    own[2] = centre
    own[5] += shift * (own[0] * shift - 2 * own[4])
    own[4] -= own[0] * shift
