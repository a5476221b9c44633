"""Standard deviations that are accurate for values of any size, and wherever they lie."""

from __future__ import annotations

import numpy as np

from gorpy.data.arrays import Doubles, Ints
from gorpy.kernels.numbers.moments import add_moments, standard_deviations
from gorpy.operators.aggregate.totals import Totals

NO_REMAINDERS = np.empty(0)
COUNT, FIRST, CENTRE, SCALE, SUM, SQUARES, PLAIN_SQUARES = range(7)


class Moments:
    """The spread of each group's numbers, accumulated row by row so that batches play no part.

    A group has a COUNT, its FIRST value, and a CENTRE near its mean, counted from that first value. SUM and SQUARES
    are of the deviations from the centre, each times SCALE: a power of two that starts high and falls as needed, so
    that squares neither vanish nor overflow. PLAIN_SQUARES is the sum of the values' own squares.
    """

    def __init__(self) -> None:
        initial = np.zeros(7)
        initial[SCALE] = 2.0**768
        self._totals = Totals(initial)

    def add(self, groups: Ints, values: Doubles, remainders: Doubles | None, group_count: int) -> None:
        """Take more rows. The remainders are those of `true_values.remainders`."""
        lost = NO_REMAINDERS if remainders is None else remainders
        add_moments(groups, values, lost, self._totals.of(group_count).ravel())

    def plain_squares(self, group_count: int) -> Doubles:
        """Return each group's sum of the squares of its values, neither centred nor scaled."""
        return self._totals.of(group_count)[:, PLAIN_SQUARES]

    def deviations(self, group_count: int, ddof: int = 0) -> Doubles:
        """Give each group's standard deviation, dividing by n - ddof."""
        return standard_deviations(self._totals.of(group_count).ravel(), ddof)

    @np.errstate(all="ignore")
    def centred(self, groups: Ints, values: Doubles, remainders: Doubles | None, group_count: int) -> Doubles:
        """Give how far each value lies above its group's mean."""
        own = self._totals.of(group_count).T
        means = own[CENTRE] + own[SUM] / own[COUNT] / own[SCALE]
        result: Doubles = values - own[FIRST][groups]
        if remainders is not None:
            result += remainders
        result -= means[groups]
        return result
