from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command, Option
from gorpy.commands.grouping._options import KEYS, size_and_column
from gorpy.kernels.arithmetic import total_doubles
from gorpy.kernels.render import Pile
from gorpy.streams.arrays import Doubles, Ints, changes_in, group_bounds, sort_words, stretch_numbers
from gorpy.streams.batch import Batch
from gorpy.streams.columns import Numbers, Part, with_decimals
from gorpy.streams.gathering import Groups, Plan, gathered
from gorpy.streams.header import ColumnType
from gorpy.streams.ordering import stable_order
from gorpy.streams.seeker import Through
from gorpy.streams.spilling import Spool
from gorpy.streams.stream import Stream, Task


def rank(call: Call) -> Stream:
    header, (size, column) = call.header, size_and_column(call)
    name, typed = header.names[column], call.arguments[-1].text
    added = [(f"rank_{name}", ColumnType.INTEGER)]
    added += [("lowOReqRank", ColumnType.DOUBLE), ("eqRank", ColumnType.DOUBLE)] * call.has("-q")
    added += [(f"z_{typed}", ColumnType.DOUBLE)] * call.has("-z") + [("binCount", ColumnType.INTEGER)] * call.has("-c")
    names, types = [name for name, _ in added], [kind for _, kind in added]
    wider = header.extended(names, types)
    wider = wider.appended([f"rank1_{typed}"], [header.types[column]]) if call.has("-b") else wider
    start = partial(Ranking, call, column, call.integer("-rmax", 0, 1, 100))
    plan = Plan(size, call.distinct_columns("-gc"), False, lambda batch: batch.doubles(column, name), start)
    return call.stream.derive(wider, gathered(call.stream, plan), Through([call.stream.seeker], 2, skippable=False))


class Ranking:
    """A level is the rows of one group that have one rank."""

    def __init__(self, call: Call, column: int, most: int, groups: Groups) -> None:
        self._call, self._column, self._most, self._groups = call, column, most, groups
        self._spool, self._cells = Spool(call.context), Pile(0, 0)
        self._numbers: list[Ints] = []
        self._values: list[Doubles] = []
        self._size = 0

    def add(self, batch: Batch, numbers: Ints, values: Doubles) -> None:
        self._spool.add(batch, np.arange(self._size, self._size + batch.size))
        self._size += batch.size
        self._numbers.append(numbers)
        self._values.append(values)
        if self._call.has("-b"):
            self._cells.add(batch.text(self._column))

    def results(self) -> Iterator[Task]:
        call, count = self._call, len(self._groups)
        groups, values = np.concatenate(self._numbers), np.concatenate(self._values)
        self._numbers, self._values = [], []
        is_ascending = (call.text("-o") or "").lower().startswith("asc")
        words = sort_words(values + 0.0 if is_ascending else 0.0 - values)  # so that -0.0 is 0.0
        order = stable_order(sort_words(groups), words)
        level_bounds, bounds = changes_in(groups[order], words[order]), group_bounds(groups, count)
        levels = np.empty(len(order), np.int64)
        levels[order] = stretch_numbers(level_bounds)
        first_levels, sizes = level_bounds.searchsorted(bounds[:-1]), np.diff(bounds)
        best_rows = order[level_bounds[first_levels + 1] - 1]
        means, deviations = _moments(groups, values, count) if call.has("-z") else (values, values)

        def ranked(batch: Batch, rows: Ints) -> Batch:
            if self._most:
                keep = levels[rows] - first_levels[groups[rows]] < self._most
                batch, rows = batch.filter(keep), rows[keep]
            group, level = groups[rows], levels[rows]
            parts: list[Part] = [Numbers(level - first_levels[group] + 1)]
            if call.has("-q"):
                stops = level_bounds[level + 1]
                parts += [
                    with_decimals((stops - starts) / sizes[group], 4) for starts in (bounds[group], level_bounds[level])
                ]
            if call.has("-z"):
                with np.errstate(all="ignore"):
                    parts.append(with_decimals((values[rows] - means[group]) / deviations[group] + 0.0, 4))
            parts += [Numbers(sizes[group])] if call.has("-c") else []
            parts += [self._cells.text().take(best_rows[group])] if call.has("-b") else []
            return batch.append(*parts)

        return self._spool.replay(ranked)


def _moments(groups: Ints, values: Doubles, count: int) -> tuple[Doubles, Doubles]:
    """Each group's mean and deviation. Where its numbers are all equal, the deviation is such that z is 0."""
    totals = np.tile([0, 0, 0, np.inf, -np.inf], count)
    is_number = ~np.isnan(values)
    total_doubles(groups[is_number], values[is_number], totals)
    size, total, squares, least, greatest = totals.reshape(-1, 5).T
    with np.errstate(all="ignore"):
        means = total / size
        deviations = np.sqrt((squares - size * means * means) / (size - 1))
    return np.where(least == greatest, least, means), np.where(least == greatest, 1, deviations)


COMMAND = Command(
    "RANK [binsize] column [options]",
    """Every row, with the rank of its number within its bin and group: 1 for the greatest.

    Equal numbers share a rank, and the next gets the next integer. Empty cells and gaps share the last rank. Bins are
    as in GROUP.""",
    rank,
    arguments=(1, 2),
    needs_order=True,
    options=[
        KEYS,
        Option("-o asc|desc", "With asc, rank 1 is the least."),
        Option("-q", "lowOReqRank and eqRank: the shares of the group's rows with at most this rank, and with it."),
        Option("-z", "z_column: how many standard deviations the number lies above its group's mean."),
        Option("-c", "binCount: the number of rows in the group."),
        Option("-b", "rank1_column: the cell that has rank 1."),
        Option("-rmax n", "Only the rows with a rank of at most n, which may be up to 100."),
    ],
    examples=["gor #dbsnp# | rank chrom AF -rmax 1", "nor #wgsvars# | rank Depth -gc PN -q -z | top 2"],
)
