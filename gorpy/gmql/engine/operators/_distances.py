"""JOIN's clauses, and the pairs of regions that they keep."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gorpy.data.arrays import Ints, bounds_of, changes_in, indices_within, rows_where, sort_words, spread
from gorpy.data.batch import Batch, Selection
from gorpy.data.ordering import stable_order
from gorpy.formats.gdm.reader import MAX_POSITION
from gorpy.genome.names import ByChromosome
from gorpy.genome.renaming import renamed
from gorpy.gmql.engine import syntax
from gorpy.gmql.engine.plan import ends_of, strands_of
from gorpy.kernels.relational.keys import KeyTable
from gorpy.language.tokens import Tokens

MAX_DISTANCE = 2 * MAX_POSITION
BOUNDS = {"DLE": "<=", "DL": "<", "DGE": ">=", "DG": ">"}


class DistanceClause(NamedTuple):
    """One clause of a JOIN: a bound on the distance, a number of nearest regions, or a direction."""

    kind: str  # DLE, DGE, MD, UP or DOWN
    number: int = 0


def clause(tokens: Tokens) -> DistanceClause:
    """Parse one clause of a JOIN. A strict bound, such as DL(10), becomes the inclusive one, DLE(9)."""
    word = tokens.expect(
        *BOUNDS, "DIST", "DISTANCE", "MD", "MINDIST", "MINDISTANCE", "UP", "UPSTREAM", "DOWN", "DOWNSTREAM"
    )
    if word.startswith(("UP", "DOWN")):
        return DistanceClause(word.removesuffix("STREAM"))
    if word.startswith("DIST"):
        symbol, number = tokens.expect(*BOUNDS.values()), syntax.integer(tokens)
    else:
        tokens.expect("(")
        symbol, number = BOUNDS.get(word, ""), (syntax.integer if word in BOUNDS else syntax.count)(tokens)
        tokens.expect(")")
    number = max(-MAX_DISTANCE, min(number + {"<": -1, ">": 1}.get(symbol, 0), MAX_DISTANCE))
    return DistanceClause({"<": "DLE", ">": "DGE"}.get(symbol[:1], "MD"), number)


def passing(clauses: Sequence[DistanceClause], anchors: Batch, others: Batch, lefts: Ints) -> Ints:
    """Return the indexes of the `others` that pass the clauses, on strands that are compatible with their anchors'.

    `lefts` gives the anchor of each. The clauses apply in turn, and an MD leaves the rows in the order of their
    anchors.
    """
    starts, stops = ends_of(anchors)
    other_starts, other_stops = ends_of(others)
    strands = strands_of(anchors)[lefts]
    before, after = starts[lefts] - other_stops, other_starts - stops[lefts]
    distances, rows = np.maximum(before, after), rows_where(strands * strands_of(others) >= 0)
    for kind, number in clauses:
        if kind in ("DLE", "DGE"):
            rows = rows[distances[rows] <= number if kind == "DLE" else distances[rows] >= number]
        elif kind in ("UP", "DOWN"):
            rows = rows[np.where((strands[rows] < 0) == (kind == "DOWN"), before[rows], after[rows]) >= 0]
        elif not number:  # MD(0) keeps nothing
            rows = rows[:0]
        elif len(rows):
            rows = rows[stable_order(sort_words(lefts[rows]), sort_words(distances[rows]))]
            bounds = changes_in(lefts[rows])
            limits = distances[rows[np.minimum(bounds[:-1] + number, bounds[1:]) - 1]]
            rows = rows[distances[rows] <= spread(limits, bounds)]
    return rows


class Neighbours:
    """An index of a sample's regions, which finds those on each side of an anchor that the first MD could pick.

    NEAREST's sweep cannot serve, since it has no minimum distance and ranks all overlaps alike.
    """

    def __init__(self, rows: Batch, keys: Sequence[int], clauses: Sequence[DistanceClause]) -> None:
        first = [each.kind for each in clauses].index("MD")
        self._count = clauses[first].number
        self._min_distance = max([0, *(each.number for each in clauses[:first] if each.kind == "DGE")])
        self.rows, self._table = rows, KeyTable()
        self._names = ByChromosome(dict.fromkeys(rows.loci.names))
        groups = self._table.add(Selection([0, *keys]).key(rows))
        starts, stops = ends_of(rows)
        strands = strands_of(rows)
        # For each side and each strand of an anchor: the rows in the order in which they lie away from it.
        self._lines = {}
        for side, positions in ((1, starts), (-1, -stops)):
            order = stable_order(sort_words(words := _sort_key(groups, positions)))
            for strand in (-1, 0, 1):
                compatible = order[strands[order] * strand >= 0]
                self._lines[side, strand] = compatible, words[compatible]

    def of(self, anchors: Batch, keys: Sequence[int]) -> tuple[Ints, Ints]:
        """Return the candidate pairs that do not overlap, as indexes into `anchors` and into `self.rows`."""
        respelt = renamed(anchors, lambda name: self._names.spelling(name) or name)
        groups, (starts, stops) = self._table.find(Selection([0, *keys]).key(respelt)), ends_of(anchors)
        strands, pairs = strands_of(anchors), [np.empty(0, np.int64)]
        for (side, strand), (rows, words) in self._lines.items():
            own = rows_where((strands == strand) & (groups >= 0))
            if len(own) and len(rows):
                firsts = words.searchsorted(
                    _sort_key(groups[own], (stops if side > 0 else -starts)[own] + self._min_distance)
                )
                ends = words.searchsorted(_sort_key(groups[own], np.array(MAX_DISTANCE)), "right")
                ties = words.searchsorted(words.take(firsts + self._count - 1, mode="clip"), "right")
                bounds = bounds_of((np.minimum(ties, ends) - firsts).clip(0))
                pairs.append(
                    spread(own, bounds) * self.rows.size + rows[spread(firsts, bounds) + indices_within(bounds)]
                )
        lefts, rights = np.divmod(np.unique(np.concatenate(pairs)), self.rows.size)  # an empty region is on both sides
        return lefts, rights


def _sort_key(groups: Ints, positions: Ints) -> Ints:
    words: Ints = groups * 4 * MAX_DISTANCE + positions.clip(max=MAX_DISTANCE)
    return words
