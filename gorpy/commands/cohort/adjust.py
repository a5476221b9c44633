from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from gorpy.commands.call import Call
from gorpy.commands.cohort._printing import rounded
from gorpy.commands.declaration import Command, Option
from gorpy.kernels.cells import Text
from gorpy.kernels.keys import KeyTable
from gorpy.streams.arrays import Doubles, Ints, bounds_of, rows_where, sort_words, stretch_numbers
from gorpy.streams.batch import Batch, Selection
from gorpy.streams.bins import Binned
from gorpy.streams.ordering import stable_order
from gorpy.streams.runs import whole_runs
from gorpy.streams.spilling import Spool
from gorpy.streams.stream import BATCH_ROWS, Stream, Task

LEAST = 5e-323
MEDIAN_CHI_SQUARE = 0.4549364231195736
METHODS = {
    "-gcc": ("GC", "Genomic control: the statistics are scaled to the median that chance gives."),
    "-qq": ("QQ", "The expected quantile, for a plot. It needs another method beside it."),
    "-bonf": ("BONF", "Bonferroni."),
    "-holm": ("HOLM", "Holm."),
    "-ss": ("SS", "Sidak, in a single step."),
    "-sd": ("SD", "Sidak, stepping down."),
    "-bh": ("BH", "The false discovery rate of Benjamini and Hochberg."),
    "-by": ("BY", "That of Benjamini and Yekutieli."),
}


def adjust(call: Call) -> Stream:
    column, keys, methods = (
        call.column(["-pc"], call.header),
        call.distinct_columns("-gc"),
        [*filter(call.has, METHODS)],
    )
    if column is None or not {*methods} - {"-qq"}:
        raise call.misuse("Give the column of p-values with -pc, and a method other than -qq.")

    def read(batch: Batch) -> tuple[Batch, Doubles, Text]:
        values = batch.doubles(column, call.header.names[column])
        batch.refuse((values < 0) | (values > 1), "A p-value must be from 0 to 1.")
        return batch, values, Selection(keys).key(batch)

    def tasks() -> Iterator[Task]:
        spool, table, size = Spool(call.context), KeyTable(), 0
        values, groups = [np.empty(0)], [np.empty(0, np.int64)]
        for batch, own, key in call.stream.each(read):
            spool.add(batch, np.arange(size, size := size + batch.size))
            values.append(own)
            groups.append(table.add(key))
        adjusted = _adjusted(np.concatenate(values), np.concatenate(groups), methods)
        yield from spool.replay(lambda batch, rows: batch.append(*(rounded(each[rows]) for each in adjusted)))

    stream = call.stream.derive(
        call.header.changed([*call.header.names, *(METHODS[each][0] for each in methods)]), tasks()
    )
    if not keys:
        return stream
    merged = call.context.workers.run(partial(_merged, keys, stream.header.fixed, each) for each in whole_runs(stream))
    return stream.derive(stream.header, (piece for each in merged for piece in each.cut(BATCH_ROWS)))


def _adjusted(values: Doubles, groups: Ints, methods: Sequence[str]) -> list[Doubles]:
    """Groups of one size are the rows of a matrix."""
    known = rows_where(~np.isnan(values))
    order = known[stable_order(sort_words(groups[known]), sort_words(values[known] + 0.0))]
    sizes, results = np.bincount(groups[known]), [np.full(len(values), np.nan) for _ in methods]
    for size in np.unique(sizes[sizes > 0]).tolist():
        rows = order[bounds_of(sizes)[:-1][sizes == size, None] + np.arange(size)]
        ordered = values[rows]
        ordered[ordered == 0] = LEAST
        for result, method in zip(results, methods, strict=True):
            result[rows] = _by_method(method, ordered)
    return results


@np.errstate(all="ignore")
def _by_method(method: str, p: Doubles) -> Doubles:
    """Each row ascends."""
    count = p.shape[1]
    ranks = np.arange(1, count + 1)
    if method == "-gcc":
        from scipy.special import ndtr, ndtri

        z = ndtri(p / 2)
        return np.asarray(2 * ndtr(-np.abs(z) / np.sqrt(np.median(z * z, 1, keepdims=True) / MEDIAN_CHI_SQUARE)))
    if method == "-qq":
        return np.broadcast_to((ranks - 0.5) / count, p.shape)
    if method in ("-bh", "-by"):
        scale = count * (1 / ranks).sum() if method == "-by" else count
        return np.minimum(1, np.minimum.accumulate((scale / ranks * p)[:, ::-1], 1)[:, ::-1])
    tests = count if method in ("-bonf", "-ss") else ranks[::-1]
    each = np.minimum(1, tests * p) if method in ("-bonf", "-holm") else -np.expm1(tests * np.log1p(-p))
    return np.maximum.accumulate(each, 1)


def _merged(keys: Sequence[int], fixed: int, binned: Binned) -> Batch:
    """At each position, the least of the groups' next rows comes next. So a row waits for the greatest before it."""
    batch = binned.batch
    if len(binned.starts) == batch.size:
        return batch
    positions = stretch_numbers(binned.bounds)
    ranks = stable_order(sort_words(positions), Selection(range(fixed, batch.width)).key(batch)).argsort()
    groups = KeyTable().add(Selection(keys).key(batch), positions)
    order = groups.argsort(kind="stable")
    lift = groups[order] * batch.size
    return batch.take(order[(np.maximum.accumulate(ranks[order] + lift) - lift).argsort(kind="stable")])


COMMAND = Command(
    "ADJUST -pc column [-gc columns] methods",
    """Correct p-values for multiple testing, over the whole input. Each method adds a column.

    A NaN or a gap is not counted, and gets NaN.""",
    adjust,
    options=[
        Option("-pc column", "The p-values."),
        Option("-gc columns", "Correct within each group. The rows of a position are then merged by their text."),
        *(Option(option, f"{name}: {meaning}") for option, (name, meaning) in METHODS.items()),
    ],
    examples=["gor association.gor | adjust -pc P -bonf -bh | where BH < 0.05 | top 2"],
)
