"""JOIN's clauses, and the pairs of regions that they keep."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gorpy.data.arrays import Ints, bounds_of, changes_in, places_in, rows_where, sort_words, spread
from gorpy.data.batch import Batch, Selection
from gorpy.data.ordering import stable_order
from gorpy.formats.gdm.reader import MAX_POSITION
from gorpy.gmql.engine import syntax
from gorpy.gmql.engine.plan import ends_of, strands_of
from gorpy.kernels.relational.keys import KeyTable
from gorpy.language.tokens import Tokens

WIDEST = 2 * MAX_POSITION
BOUNDS = {"DLE": "<=", "DL": "<", "DGE": ">=", "DG": ">"}


class DistanceClause(NamedTuple):
    kind: str  # DLE, DGE, MD, UP or DOWN
    number: int = 0


def clause(tokens: Tokens) -> DistanceClause:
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
    number = max(-WIDEST, min(number + {"<": -1, ">": 1}.get(symbol, 0), WIDEST))
    return DistanceClause({"<": "DLE", ">": "DGE"}.get(symbol[:1], "MD"), number)


def passing(clauses: Sequence[DistanceClause], anchors: Batch, others: Batch, lefts: Ints) -> Ints:
    """Which of `others` pass, in the order of their anchors. `lefts` gives the anchor of each."""
    (starts, stops), (other_starts, other_stops), strands = (
        ends_of(anchors),
        ends_of(others),
        strands_of(anchors)[lefts],
    )
    before, after = starts[lefts] - other_stops, other_starts - stops[lefts]
    distances, rows = np.maximum(before, after), rows_where(strands * strands_of(others) >= 0)
    for kind, number in clauses:
        if kind in ("DLE", "DGE"):
            rows = rows[distances[rows] <= number if kind == "DLE" else distances[rows] >= number]
        elif kind in ("UP", "DOWN"):
            rows = rows[np.where((strands[rows] < 0) == (kind == "DOWN"), before[rows], after[rows]) >= 0]
        elif len(rows := rows[: len(rows) * bool(number)]):
            rows = rows[stable_order(sort_words(lefts[rows]), sort_words(distances[rows]))]
            bounds = changes_in(lefts[rows])
            limits = distances[rows[np.minimum(bounds[:-1] + number, bounds[1:]) - 1]]
            rows = rows[distances[rows] <= spread(limits, bounds)]
    return rows


class Neighbours:
    """All the regions of a sample. For each anchor it finds those, on each side, that the first MD could pick.

    NEAREST's sweep cannot serve, since it has no least distance and ranks all overlaps alike.
    """

    def __init__(self, rows: Batch, keys: Sequence[int], clauses: Sequence[DistanceClause]) -> None:
        first = [each.kind for each in clauses].index("MD")
        self._count = clauses[first].number
        self._least = max([0, *(each.number for each in clauses[:first] if each.kind == "DGE")])
        self.rows, self._table = rows, KeyTable()
        groups, (starts, stops), strands = (
            self._table.add(Selection([0, *keys]).key(rows)),
            ends_of(rows),
            strands_of(rows),
        )
        # For each side and each strand of an anchor: the rows in the order in which they lie away from it.
        self._lines = {}
        for side, places in ((1, starts), (-1, -stops)):
            order = stable_order(sort_words(words := _word(groups, places)))
            for strand in (-1, 0, 1):
                compatible = order[strands[order] * strand >= 0]
                self._lines[side, strand] = compatible, words[compatible]

    def of(self, anchors: Batch, keys: Sequence[int]) -> tuple[Ints, Ints]:
        """Pairs of an anchor and a row that does not overlap it."""
        groups, (starts, stops) = self._table.find(Selection([0, *keys]).key(anchors)), ends_of(anchors)
        strands, pairs = strands_of(anchors), [np.empty(0, np.int64)]
        for (side, strand), (rows, words) in self._lines.items():
            own = rows_where((strands == strand) & (groups >= 0))
            if len(own) and len(rows):
                firsts = words.searchsorted(_word(groups[own], (stops if side > 0 else -starts)[own] + self._least))
                ends = words.searchsorted(_word(groups[own], np.array(WIDEST)), "right")
                ties = words.searchsorted(words.take(firsts + self._count - 1, mode="clip"), "right")
                bounds = bounds_of((np.minimum(ties, ends) - firsts).clip(0))
                pairs.append(spread(own, bounds) * self.rows.size + rows[spread(firsts, bounds) + places_in(bounds)])
        lefts, rights = np.divmod(np.unique(np.concatenate(pairs)), self.rows.size)  # an empty region is on both sides
        return lefts, rights


def _word(groups: Ints, places: Ints) -> Ints:
    words: Ints = groups * 4 * WIDEST + places.clip(max=WIDEST)
    return words
