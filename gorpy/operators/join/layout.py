"""Make the rows of a join from its pairs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gorpy.data.arrays import Bools, Ints, bounds_of, group_bounds, rows_where, sort_words, spread, stretch_numbers
from gorpy.data.batch import Batch, Selection
from gorpy.data.parts import Numbers, Part
from gorpy.kernels.text.building import join_groups
from gorpy.operators.join.sweep import Pairs


class JoinLayout(NamedTuple):
    """The shape of a join's output: the columns that are added to a left row, and which matches are kept."""

    distance: bool  # there is such a column
    right: Selection  # the right columns that are added
    fill: bytes | None = None  # for a left row without a match; None drops the row
    nearest: int | None = None  # the most matches kept for a left row
    lists: bool = False  # a left row's matches go in one row
    counted: bool = False  # with their number

    def rows(self, pairs: Pairs) -> Batch:
        """Build the output rows for some left rows and their matches."""
        left, lefts, rights = pairs.left, pairs.lefts, pairs.rights
        distances = pairs.distances() if self.distance or self.nearest is not None else lefts
        if self.nearest is not None:
            kept = _nearest(lefts, distances, left.size, self.nearest)
            lefts, rights, distances = lefts[kept], rights[kept], distances[kept]
        parts: list[Part] = [Numbers(distances)] if self.distance else []
        if len(rights):
            parts += [part.take(rights) for part in self.right.parts(pairs.right.batch)]
        added = Batch(len(rights), parts)
        if self.lists:
            return self._with_lists(left, np.bincount(lefts, minlength=left.size), added)
        if self.fill is None or (counts := np.bincount(lefts, minlength=left.size)).all():
            return left.take(lefts).append(*parts)
        bounds = bounds_of(np.maximum(counts, 1))
        return left.take(stretch_numbers(bounds)).append(*self._filled(spread(counts > 0, bounds), added))

    @property
    def _added_width(self) -> int:
        return self.distance + self.right.width

    def _with_lists(self, left: Batch, counts: Ints, added: Batch) -> Batch:
        matched = rows_where(counts)
        bounds = bounds_of(counts[matched])
        columns = range(self._added_width) if added.size else ()
        lists = Batch(len(matched), [join_groups(added.text(column), bounds, b",") for column in columns])
        if self.fill is None:
            left, counts, parts = left.take(matched), counts[matched], lists.parts
        else:
            parts = self._filled(counts > 0, lists)
        if self.counted:
            return left.append(Numbers(counts), *parts)
        return left.append(*parts)

    def _filled(self, is_matched: Bools, added: Batch) -> list[Part]:
        width = self._added_width
        if added.size == len(is_matched) or not width:
            return list(added.parts)
        from gorpy.data.filled import Filled

        return [Filled(added, is_matched, self.fill or b"", width)]


def _nearest(lefts: Ints, distances: Ints, size: int, max_matches: int) -> Ints:
    """Return the indices of the pairs to keep: up to `max_matches` for each left row, the nearest first."""
    from gorpy.data.ordering import stable_order

    order = stable_order(sort_words(lefts), sort_words(np.abs(distances)))
    firsts = group_bounds(lefts, size)[lefts]
    kept: Ints = order[np.arange(len(lefts)) - firsts < max_matches]
    return kept
