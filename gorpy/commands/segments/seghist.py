"""The SEGHIST command, which cuts chromosomes into bins of equal count."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, groupby
from operator import itemgetter

import numpy as np

from gorpy.commands.call import Call, integer_of
from gorpy.commands.common.segments import SEGMENT_NAMES, require_columns
from gorpy.commands.declaration import Command
from gorpy.data.arrays import Ints
from gorpy.data.batch import Batch
from gorpy.data.parts import Numbers
from gorpy.execution.stream import BATCH_ROWS, Stream
from gorpy.genome.footprints import footprint_of
from gorpy.kernels.numbers.running import EqualBins
from gorpy.kernels.text.cells import Text
from gorpy.plan.contract import BY_CHROMOSOME
from gorpy.plan.words import Role


def seghist(call: Call) -> Stream:
    """Cut each chromosome into bins that each hold the given sum of column 4, and a last bin with the rest."""
    require_columns(call, "a stop", "a count")
    count_per_bin, footprint = integer_of(call.arguments[0], least=0), footprint_of(call.schema)

    def read(batch: Batch) -> list[tuple[bytes, Ints]]:
        table = np.array([*footprint.intervals(batch), batch.integers(3, "count")])
        return [(name, table[:, start:stop]) for name, start, stop in batch.loci.runs()]

    def batches() -> Iterator[Batch]:
        for name, runs in groupby(chain.from_iterable(call.stream.each(read)), itemgetter(0)):
            bins, opening, last_start = EqualBins(count_per_bin), 0, 0
            for _, table in runs:
                last_start = table[0, -1]
                while table.size:
                    cuts, done = bins.cuts(table[0], table[1], table[2], BATCH_ROWS)
                    edges, table = np.append(opening, cuts), table[:, done:]
                    opening = edges[-1]
                    yield _rows(name, edges, count_per_bin)
            genome = call.context.genome
            size = genome.sizes.get(name, 0)
            # A size that the rows lie beyond is a wrong guess, and must not cut them off.
            yield _rows(name, np.array([opening, size if size > last_start else bins.reach]), bins.total)

    return call.stream.derive(call.schema.rebuilt([*SEGMENT_NAMES, "Count"]), batches())


def _rows(name: bytes, edges: Ints, count: int) -> Batch:
    size = len(edges) - 1
    return Batch(size, [Text.constant(name, size), *map(Numbers, (edges[:-1], edges[1:], np.full(size, count)))])


COMMAND = Command(
    "SEGHIST count",
    """Cut each chromosome into bins that each hold this count.

    The input is segments with an integer in column 4, as GROUP n -count gives.""",
    seghist,
    role=Role.GOR_STEP,
    arguments=(1, 1),
    contract=BY_CHROMOSOME,
    examples=["gor #dbsnp# | group 1000 -count | seghist 1000"],
)
