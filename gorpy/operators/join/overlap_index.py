"""Count overlaps by bisection, at a cost that grows with the rows and not with the pairs."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from gorpy.data.arrays import Ints, bounds_of, group_bounds, rows_where, sort_words
from gorpy.data.ordering import stable_order
from gorpy.kernels.numbers.running import running_maximum
from gorpy.kernels.relational.overlap import lower_bounds


class OverlapIndex:
    """An index of half-open intervals, whose starts ascend within each group, that gives the same counts as a Sweep."""

    def __init__(self, groups: Ints, group_count: int, starts: Ints, stops: Ints) -> None:
        # One more group, without rows, stands for -1.
        self._no_group = group_count
        self._bounds = group_bounds(groups, group_count + 1)
        order = stable_order(sort_words(groups))
        groups, self._starts, self._stops = groups[order], starts[order], stops[order]
        self._sorted_stops = self._stops[stable_order(sort_words(groups), sort_words(self._stops))]
        empty = rows_where(self._starts == self._stops)
        self._empty_starts, self._empty_bounds = self._starts[empty], group_bounds(groups[empty], group_count + 1)

    def counts(self, groups: Ints, starts: Ints, stops: Ints) -> Ints:
        """Count the matches of each interval: the rows that start before its stop, less those that end by its start."""
        groups = np.where(groups < 0, self._no_group, groups)
        started = lower_bounds(self._starts, self._bounds, groups, stops)
        ended = lower_bounds(self._sorted_stops, self._bounds, groups, starts + 1)
        result: Ints = started - ended
        # An empty row at the place of an empty interval has been taken off without having been counted.
        empty = rows_where(starts == stops)
        among_empty = self._empty_starts, self._empty_bounds, groups[empty]
        result[empty] += lower_bounds(*among_empty, starts[empty] + 1) - lower_bounds(*among_empty, starts[empty])
        return result

    def covered(self, groups: Ints, starts: Ints, stops: Ints) -> Ints:
        """Count the matches of each interval, and in a second row how many of its bases they cover."""
        known = np.where(groups < 0, self._no_group, groups)
        bases = self._covered_before(known, stops) - self._covered_before(known, starts)
        return np.array([self.counts(groups, starts, stops), bases])

    def _covered_before(self, groups: Ints, positions: Ints) -> Ints:
        """Count the bases that the rows of each group cover before each position, plus all those of earlier groups."""
        reaches, totals = self._union
        started = lower_bounds(self._starts, self._bounds, groups, positions)
        beyond = np.where(started > self._bounds[groups], np.maximum(reaches[started - 1] - positions, 0), 0)
        result: Ints = totals[started] - beyond
        return result

    @cached_property
    def _union(self) -> tuple[Ints, Ints]:
        """The furthest stop in its group up to each row, and the number of bases that the rows before it cover."""
        reaches = running_maximum(self._stops, self._bounds)
        new_from = np.maximum(self._starts, np.roll(reaches, 1))
        firsts = self._bounds[:-1][np.diff(self._bounds) > 0]
        new_from[firsts] = self._starts[firsts]
        return reaches, bounds_of(np.maximum(reaches - new_from, 0))
