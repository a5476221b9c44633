"""The GAVA command, a burden test for each gene in the manner of VAAST."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from gorpy.commands.call import Call, integer_of
from gorpy.commands.cohort._samples import read_table, require_distinct
from gorpy.commands.cohort._spelling import Spellings
from gorpy.commands.common.source_options import tag_list
from gorpy.commands.declaration import Command
from gorpy.data.arrays import Bools, Doubles, Ints, first_rows, rows_where, stretch_numbers
from gorpy.data.batch import Batch, Selection
from gorpy.data.parts import Numbers
from gorpy.errors import excerpt
from gorpy.execution.stream import Stream
from gorpy.kernels.genomics.burden import Burden
from gorpy.kernels.relational.keys import KeyTable
from gorpy.kernels.text.cells import Text
from gorpy.language.scanning import as_bytes
from gorpy.operators.aggregate.bins import Binned
from gorpy.operators.runs import whole_runs
from gorpy.plan.contract import WHOLE_INPUT
from gorpy.plan.words import Option, Role
from gorpy.stopping import checkpoint

SIGNIFICANT, SLACK = 0.05, 1e-16
MAX_EXACT_SAMPLES, MAX_EXACT_WAYS = 1000, 10_000
CELLS = 1 << 20  # of the labellings by carriers that are tried together
# The names that a column may have, and failing those its number.
COLUMNS = {
    "gene_symbol gene group": 4,
    "pos": 6,
    "alt call allele": 7,
    "ref reference": 8,
    "pn subject": 9,
    "callcopies zygosity": 10,
    "phase": 11,
    "score": 12,
}


class Gene(NamedTuple):
    """The variants of one gene that are tested, and the samples that have calls in it."""

    carriers: Ints  # their numbers among the samples, of which the cases come first
    copies: Doubles  # by carrier and variant
    scores: Doubles  # ascending


class BurdenTest:
    """GAVA's likelihood-ratio test with its options, and the permutation test that follows a significant result."""

    def __init__(self, call: Call, cases: int, controls: int) -> None:
        if call.has("-dominant") and call.has("-recessive"):
            raise call.misuse("Give -dominant or -recessive, and not both.")
        self._call, self._cases, self._controls = call, cases, controls
        self._iterations, self._bailout = integer_of(call.arguments[0], 0), call.integer("-bailout", 10)
        self._max_unexplained_cases, self._max_carrier_controls = (
            each if (each := call.integer(option, -1)) >= 0 else math.inf for option in ("-casepene", "-ctrlpene")
        )
        cap, grouping = call.number("-maxAf", 0.3, 0, 1), call.integer("-grouping", 5)
        self._burden = Burden(cases, controls, cap, grouping, call.has("-protective"))
        total = cases + controls
        self._is_exact = total <= MAX_EXACT_SAMPLES and math.comb(total, cases) <= min(self._iterations, MAX_EXACT_WAYS)

    def gene(self, samples: Ints, variants: Ints, copies: Ints, scores: Doubles) -> Gene:
        """Build a Gene from its rows, in which the variants are numbered as they come.

        Without -protective, only the variants that are commoner in cases are kept.
        """
        carriers, rows = np.unique(samples, return_inverse=True)
        own = scores[first_rows(variants)]
        matrix = np.bincount(rows * len(own) + variants, copies, len(carriers) * len(own)).reshape(
            len(carriers), len(own)
        )
        is_commoner = (
            matrix[carriers < self._cases].sum(0) * self._controls
            > matrix[carriers >= self._cases].sum(0) * self._cases
        )
        kept = rows_where(is_commoner | self._call.has("-protective"))
        kept = kept[own[kept].argsort(kind="stable")]
        return Gene(carriers, matrix[:, kept].astype(np.float64), own[kept])

    def result(self, gene: Gene) -> tuple[float, float, int]:
        """Test a gene. Return the chi-square p-value, the permutation p-value, and the number of labellings tried."""
        observed = float(self._tails(gene, gene.carriers[None] < self._cases)[0]) if len(gene.scores) else 1.0
        if observed > SIGNIFICANT:
            return observed, observed, 0
        hits = tried = 0
        for labels in self._labellings(gene):
            running = hits + (self._tails(gene, labels) <= observed + SLACK).cumsum()
            stops = not self._is_exact and 0 < self._bailout <= running[-1]
            count = int(running.searchsorted(self._bailout)) + 1 if stops else len(running)
            hits, tried = int(running[count - 1]), tried + count
            if stops:
                break
        return observed, max(hits / tried, observed) if tried else math.nan, tried

    def _labellings(self, gene: Gene) -> Iterator[Bools]:
        """Yield blocks of labellings, which mark the carriers that are cases. Random ones are the same in every run."""
        total, count = self._cases + self._controls, len(gene.carriers)
        if self._is_exact:
            chosen = np.array([*combinations(range(total), min(self._cases, self._controls))])
            yield (chosen[:, :, None] == gene.carriers).any(1) == (self._cases <= self._controls)
            return
        random, done = np.random.default_rng(1), 0
        while size := min(self._iterations - done, 32 + done, 1 + CELLS // max(gene.copies.shape)):
            cases = random.hypergeometric(self._cases, self._controls, count, size)
            yield random.permuted(np.arange(count) < cases[:, None], axis=1)
            done += size

    def _tails(self, gene: Gene, labels: Bools) -> Doubles:
        from scipy.special import chdtrc

        checkpoint()
        units, totals = self._burden.pooled((labels @ gene.copies).ravel(), gene.copies.sum(0), gene.scores)
        if self._call.has("-dominant", "-recessive"):
            totals = np.array([self._of_carriers(gene, *each) for each in zip(labels, units, strict=True)])
        return np.where(totals > 0, chdtrc(np.maximum(units.max(1) + 1, 1), 2 * totals), 1)

    def _of_carriers(self, gene: Gene, is_case: Bools, units: Ints) -> float:
        """Give one labelling's evidence in the dominant or the recessive model.

        An item is a unit, or in the recessive model a pair of units. Pairs may be very many, so they come in blocks.
        """
        checkpoint()
        members = units[:, None] == np.arange(units.max() + 1)
        copies, scores = (gene.copies @ members).T, gene.scores @ members / members.sum(0)
        is_recessive, in_cases, in_controls = self._call.has("-recessive"), copies[:, is_case], copies[:, ~is_case]
        has_any = in_cases >= 1
        if is_recessive:
            firsts, seconds = np.tril_indices(len(scores))
            scores, has_one, has_two = (scores[firsts] + scores[seconds]) / 2, in_cases == 1, in_cases >= 2
            cases, controls = (_pair_counts(each)[firsts, seconds] for each in (in_cases, in_controls))
        else:
            cases, controls = has_any.sum(1) / 1.0, (in_controls >= 1).sum(1) / 1.0
        order = self._burden.carrier_evidence(cases, controls, scores).argsort(kind="stable")[::-1]
        order = order[: np.append(controls[order] > self._max_carrier_controls, True).argmax()]

        is_counted, is_explained = np.zeros((2, in_cases.shape[1]), np.bool_)
        total, block_size = 0.0, 1 + CELLS // max(in_cases.shape[1], 1)
        for start in range(0, len(order), block_size):
            checkpoint()
            items = order[start : start + block_size]
            if is_recessive:
                i, j = firsts[items], seconds[items]
                carries = np.where((i == j)[:, None], has_two[i], has_one[i] & has_one[j])
                explains = np.where((i == j)[:, None], carries, has_any[i] & has_any[j])
            else:
                carries = explains = has_any[items]
            if not self._call.has("-noMaxAlleleCounts"):
                so_far = np.logical_or.accumulate(carries)
                carries = carries & ~is_counted
                carries[1:] &= ~so_far[:-1]
                is_counted |= so_far[-1]
            evidence = self._burden.carrier_evidence(carries.sum(1) / 1.0, controls[items], scores[items])
            if self._max_unexplained_cases < self._cases:
                is_explained |= explains[evidence > 0].any(0)
            total += float(evidence[evidence > 0].sum())
        return total if self._cases - np.count_nonzero(is_explained) <= self._max_unexplained_cases else 0.0


def _pair_counts(copies: Doubles) -> Doubles:
    """Count the samples with one copy each of two units; on the diagonal, those with at least two copies of one."""
    has_one = (copies == 1).astype(np.float64)
    counts: Doubles = has_one @ has_one.T
    np.fill_diagonal(counts, (copies >= 2).sum(1))
    return counts


def gava(call: Call) -> Stream:
    """Test each gene's run of rows, and give a row of p-values for it."""
    cases, controls = _samples(call, "-caselist", "-casefile"), _samples(call, "-ctrllist", "-ctrlfile")
    samples = require_distinct("The list of cases and controls", Text.of(cases + controls))
    test, columns = BurdenTest(call, len(cases), len(controls)), [_column(call, *each) for each in COLUMNS.items()]
    gene, *variant, sample, copies, _, score = columns
    spellings = Spellings("the list of cases and controls", samples.keys())
    has_listed: set[bool] = set()  # whether each batch so far has a row of a listed sample

    def rows(genes: Binned) -> Batch:
        numbers = samples.find(genes.batch.text(sample))
        spellings.refuse_respelt("the input", genes.batch.text(sample).take(rows_where(numbers < 0)))
        has_listed.add(bool((numbers >= 0).any()))
        batch, owners = genes.batch.filter(numbers >= 0), stretch_numbers(genes.bounds)[numbers >= 0]
        variants, numbers = KeyTable().add(Selection(variant).key(batch), owners), numbers[numbers >= 0]
        counts, scores = batch.integers(copies, "number of copies"), np.nan_to_num(batch.doubles(score, "Score"), nan=1)
        batch.refuse((counts < 0) | (scores < 0), "Neither the copies nor the score can be negative.")
        owns = (slice(*each) for each in pairwise(owners.searchsorted(np.arange(len(genes.bounds))).tolist()))
        found = (test.gene(numbers[at], variants[at] - variants[at][:1], counts[at], scores[at]) for at in owns)
        results = (Numbers(np.array(each)) for each in zip(*map(test.result, found), strict=True))
        return genes.batch.take(genes.bounds[:-1]).select(Selection([0, 1, 2, gene])).append(*results)

    def batches() -> Iterator[Batch]:
        yield from call.context.workers.run(partial(rows, each) for each in whole_runs(call.stream, [2, gene]))
        if has_listed == {False}:
            call.tell(f"The column {call.schema.names[sample]} has no case or control, such as {excerpt(cases[0])}.")

    names = ["Chrom", "gene_start", "gene_end", "gene_symbol", "chiPVal", "pVal", "Iterations"]
    return call.stream.derive(call.schema.rebuilt(names), batches())


def _samples(call: Call, listed: str, filed: str) -> list[bytes]:
    word = call.word(listed)
    names = [as_bytes(name) for name in tag_list(word)] if word else []
    if not word and (word := call.word(filed)):
        names = read_table(call, word, "one column of samples", 1).text(0).values()
    if not any(names):
        raise call.misuse(f"Name some samples with {listed} or {filed}.")
    return [*dict.fromkeys(filter(None, names))]


def _column(call: Call, names: str, number: int) -> int:
    found = [column for name in names.split() if (column := call.schema.find(name)) is not None]
    if not found and number > len(call.schema):
        raise call.misuse(f"The input needs a column {' or '.join(names.split())}, or else a column {number} for it.")
    return found[0] if found else number - 1


COMMAND = Command(
    "GAVA iterations -caselist samples|-casefile file -ctrllist samples|-ctrlfile file [options]",
    """A burden test for each gene, in the manner of VAAST.

    Each row is one sample's call: a gene's chromosome, start and end, and Gene_Symbol, Pos, Ref, Alt, PN, CallCopies,
    Phase and Score, where a lower score is worse. chiPVal is from the likelihood ratio. Where it is at most 0.05, pVal
    comes from relabelling the samples: in every way if that is few enough, or else at random, with a fixed seed.""",
    gava,
    role=Role.GOR_STEP,
    arguments=(1, 1),
    options=[
        Option("-caselist samples", "The cases, with commas between them."),
        Option("-casefile file", "The cases, one on each line."),
        Option("-ctrllist samples", "The controls."),
        Option("-ctrlfile file", "The controls."),
        Option("-dominant", "Count the samples that have a copy, and not the copies."),
        Option("-recessive", "Count those that have two copies of a variant, or one each of two."),
        Option("-grouping n", "Pool the variants with fewer copies among the cases; 5 by default."),
        Option("-maxAf x", "The cap on the frequency among controls; 0.3 by default."),
        Option("-protective", "Also use the variants that are commoner in controls."),
        Option("-noMaxAlleleCounts", "In those two models, a case may count for several variants."),
        Option("-casepene n", "In those two models, there is no evidence if more cases are left unexplained."),
        Option("-ctrlpene n", "In those two models, stop at the first variant that more controls carry."),
        Option("-bailout n", "Stop relabelling at random after so many hits; 10 by default."),
        Option("-debug", "Accepted; it has no effect."),
    ],
    contract=WHOLE_INPUT.reading("-casefile", "-ctrlfile"),
    examples=[
        "gor #genes# | top 2 | join -segsnp #wgsvars# | rename Copies CallCopies | calc Phase 0 | calc Score 1"
        " | sort 1 -c gene_end | gava 100 -caselist CHILD -ctrllist FATHER,MOTHER,SIBLING"
    ],
)
