"""The evidence of GAVA's burden test, and the pooling of rare variants, for many labellings of the samples."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cython
import numpy as np
from cython.cimports.gorpy.kernels.text.cells import Doubles, DoublesOut, Int, IntsOut
from cython.cimports.libc.math import log

if TYPE_CHECKING:
    from gorpy.kernels import DoubleArray, IntArray


@cython.final
@cython.cclass
class Burden:
    """The log-likelihood ratio, or evidence, of GAVA's burden test for a cohort of cases and controls.

    `cap` limits the frequency among controls. A variant with fewer than `grouping` copies in cases is pooled.
    """

    cases: float
    controls: float
    cap: float
    grouping: float
    is_protective: cython.bint

    def __init__(self, cases: float, controls: float, cap: float, grouping: float, is_protective: cython.bint) -> None:
        self.cases, self.controls, self.cap = cases, controls, cap
        self.grouping, self.is_protective = grouping, is_protective

    def carrier_evidence(self, in_cases: Doubles, in_controls: Doubles, scores: Doubles) -> DoubleArray:
        """Return each item's evidence, given the numbers of cases and of controls that carry it."""
        result = np.empty(len(scores))
        out: DoublesOut = result
        for item in range(scores.shape[0]):
            out[item] = self._evidence(in_cases[item], in_controls[item], 1, scores[item])
        return result

    def pooled(self, in_cases: Doubles, in_all: Doubles, scores: Doubles) -> tuple[IntArray, DoubleArray]:
        """Pool rare variants into units under each labelling, and total the units' positive evidence.

        `in_cases` has each variant's copies in cases, labelling by labelling. Return each labelling's unit for each
        variant, or -1 for a variant without positive evidence; and each labelling's total.
        """
        variants: Int = len(scores)
        labellings: Int = len(in_cases) // variants
        all_units, all_totals = np.empty(len(in_cases), np.int64), np.zeros(labellings)
        units: IntsOut = all_units
        totals: DoublesOut = all_totals
        sums: DoublesOut = np.empty(4 * variants)  # for each unit: copies in cases and controls, variants, scores
        with cython.nogil:
            for labelling in range(labellings):
                count: Int = 0
                pool: Int = -1
                for variant in range(variants):
                    own: float = in_cases[labelling * variants + variant]
                    unit: Int = -1
                    if self._evidence(own, in_all[variant] - own, 2, scores[variant]) > 0:
                        unit = pool
                        if own >= self.grouping or pool < 0 or sums[4 * pool] >= self.grouping:
                            unit = count
                            count += 1
                            pool = unit if own < self.grouping else pool
                            for at in range(4):
                                sums[4 * unit + at] = 0
                        sums[4 * unit] += own
                        sums[4 * unit + 1] += in_all[variant] - own
                        sums[4 * unit + 2] += 1
                        sums[4 * unit + 3] += scores[variant]
                    units[labelling * variants + variant] = unit
                for unit in range(count):
                    size: float = sums[4 * unit + 2]
                    found: float = self._evidence(
                        sums[4 * unit], sums[4 * unit + 1], 2 * size, sums[4 * unit + 3] / size
                    )
                    totals[labelling] += max(found, 0.0)
        return all_units.reshape(labellings, variants), all_totals

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _evidence(self, in_cases: float, in_controls: float, chances: float, score: float) -> float:
        """Return the log-likelihood ratio less the log of the score. Each sample is `chances` binomial trials."""
        cases: float = chances * self.cases
        controls: float = chances * self.controls
        frequency: float = min(in_controls / controls, self.cap)
        if in_cases / cases <= frequency and not self.is_protective:
            return 0
        both: float = in_cases + in_controls
        apart: float = _binomial(in_cases, cases, in_cases / cases) + _binomial(in_controls, controls, frequency)
        return apart - _binomial(both, cases + controls, both / (cases + controls)) - log(score)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _binomial(hits: float, tries: float, probability: float) -> float:
    return hits * log(probability) + (tries - hits) * log(1 - probability) if 0 < probability < 1 else 0
