"""The UPTO command, which stops at a genomic position."""

from __future__ import annotations

import re
from collections.abc import Iterator

from gorpy.commands.call import Call
from gorpy.commands.declaration import MANY, Command
from gorpy.data.batch import Batch
from gorpy.execution.stream import Stream
from gorpy.formats.base.ranges import settled_by_reading
from gorpy.genome.ranges import FAR, Range
from gorpy.language.parameters import value_of
from gorpy.language.scanning import as_bytes
from gorpy.plan.contract import WATCHING
from gorpy.plan.words import Role


def upto(call: Call) -> Stream:
    """Keep the rows up to and including a position, and then stop reading."""
    found = re.fullmatch(r"(.+):([0-9]{1,30})", re.sub(r"[,\s]", "", value_of(call.rest(0))))
    if not found:
        raise call.misuse(f"{call.rest(0).text} is not a chromosome and a position, such as chr1:5000.")
    beyond = Range(as_bytes(found[1]), min(int(found[2]) + 1, FAR), onward=True)

    def batches() -> Iterator[Batch]:
        rows, settled = settled_by_reading(call.stream, beyond)
        for batch in rows:
            count = batch.loci.count_before((settled.chromosome, settled.start))
            yield batch.slice(0, count)
            if count < batch.size:
                return

    return call.stream.derive(call.schema.rebuilt(call.schema.columns), batches())


COMMAND = Command(
    "UPTO chrom:pos",
    "The rows up to and including that position, in genomic order. Nothing more is read after them.",
    upto,
    role=Role.GOR_STEP,
    arguments=(1, MANY),
    contract=WATCHING._replace(needs_order=True),
    examples=["gor #dbsnp# | upto chr1:300"],
)
