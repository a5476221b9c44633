"""The DISTLOC command, which keeps the rows of the first positions."""

from __future__ import annotations

from collections.abc import Iterator

from gorpy.commands.call import Call, integer_of
from gorpy.commands.declaration import Command
from gorpy.data.batch import Batch
from gorpy.execution.stream import Stream
from gorpy.operators.aggregate.bins import in_bins
from gorpy.plan.contract import COUNTING
from gorpy.plan.words import Role


def distloc(call: Call) -> Stream:
    """Keep the rows of the first n different positions, and then stop reading."""

    def batches(wanted: int) -> Iterator[Batch]:
        last = None
        for batch, bounds, _, _ in call.stream.each(lambda batch: in_bins(batch, 1)):
            wanted += batch.loci.at(0) == last
            if wanted < len(bounds) - 1:
                yield batch.slice(0, int(bounds[wanted]))
                return
            yield batch
            wanted, last = wanted - len(bounds) + 1, batch.loci.last

    return call.stream.derive(call.schema, batches(integer_of(call.arguments[0], least=1) if call.arguments else 1))


COMMAND = Command(
    "DISTLOC [n]",
    "All the rows of the first n different positions; one by default. Nothing more is read after them.",
    distloc,
    role=Role.GOR_STEP,
    arguments=(0, 1),
    contract=COUNTING._replace(needs_order=True),
    examples=["gor #wgsvars# | distloc 2"],
)
