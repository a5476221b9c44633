"""The KING2 command, which estimates the kinship of listed pairs of samples."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from gorpy.commands.call import Call
from gorpy.commands.cohort._pairs import (
    KINSHIP,
    OPTIONS,
    THRESHOLDS,
    Kinship,
    calls_in_blocks,
    frequency_column,
    pair_schema,
    thresholds,
)
from gorpy.commands.cohort._samples import SampleBuckets, read_table
from gorpy.commands.declaration import Command
from gorpy.data.batch import Batch
from gorpy.execution.stream import BATCH_ROWS, Stream
from gorpy.kernels.genomics.genotypes import add_pairs
from gorpy.plan.contract import ARGUMENTS, WHOLE_INPUT
from gorpy.plan.words import Role

SHARE = 2048  # the pairs of one thread at a time


def king2(call: Call) -> Stream:
    """Count each listed pair's genotypes over all the variants, and give the pairs' kinship in the table's order."""
    buckets, limits = SampleBuckets(call, call.arguments[0]), thresholds(call)
    table = read_table(call, call.arguments[1], "two columns of samples", 2)
    wanted, places = np.unique([buckets.find_all(table, column) for column in (0, 1)], return_inverse=True)
    (firsts, seconds), size = places.reshape(2, -1), table.rows.size
    blocks = calls_in_blocks(call, buckets, wanted, frequency_column(call))

    def batches() -> Iterator[Batch]:
        counts, sums = np.zeros((size, 4, 4), np.int64), np.zeros((size, 2))
        for calls, terms in blocks:
            by_sample, shares = calls.T.copy().ravel(), (slice(at, at + SHARE) for at in range(0, size, SHARE))
            add = partial(add_pairs, by_sample, terms.ravel())
            work = (partial(add, firsts[at], seconds[at], counts[at].ravel(), sums[at].ravel()) for at in shares)
            list(call.context.workers.run(work))
        known = counts[:, :3, :3]
        hets = known[:, 1, 1], known[:, 1].sum(1), known[:, :, 1].sum(1)
        totals = Kinship(known[:, 0, 2] + known[:, 2, 0], *hets, known.sum((1, 2)), *sums.T.astype(np.float32))
        if counts.any():
            yield from totals.rows(limits, table.text(0), table.text(1)).cut(BATCH_ROWS)

    return call.stream.derive(pair_schema(call, KINSHIP), batches())


COMMAND = Command(
    "KING2 buckets pairs -gc columns -vs 1|-s character [options]",
    "As KING, for the pairs of a table with two columns, in its order. It computes in 32 bits.",
    king2,
    role=Role.GOR_STEP,
    arguments=(2, 2),
    options=[*OPTIONS, *THRESHOLDS],
    contract=WHOLE_INPUT._replace(needs_order=True).reading(ARGUMENTS),
    examples=[
        "gor cohort/joint.gor | king2 cohort/buckets.tsv cohort/relatives.tsv -gc Ref,Alt,AF -vs 1 | select 1-4,theta"
    ],
)
