"""The GORROW command, which makes a single row."""

from __future__ import annotations

from gorpy.commands.call import Call, integer_of
from gorpy.commands.declaration import Command
from gorpy.data.batch import Batch
from gorpy.data.schema import Schema
from gorpy.execution.seeker import KnownSeeker
from gorpy.execution.stream import Stream
from gorpy.language.parameters import value_of
from gorpy.language.scanning import as_bytes, cut
from gorpy.plan.contract import SOURCE
from gorpy.plan.words import Role


def gorrow(call: Call) -> Stream:
    """Return a table of one position or one segment, parsed from the arguments."""
    name, *numbers = cut(call.rest(0), ",", keep_empty=True)
    if len(numbers) not in (1, 2):
        raise call.misuse("A chromosome and one or two positions are needed, with commas between them.")
    chromosome = b"chr" + as_bytes(value_of(name)).removeprefix(b"chr")
    positions = [integer_of(number) for number in numbers]
    if positions[-1] < positions[0]:
        raise call.misuse("The segment stops before it starts.", numbers[-1])
    schema = Schema.of(["chrom", "pos"] if len(positions) == 1 else ["chrom", "bpStart", "bpStop"], genomic=True)
    row = [chromosome, *(b"%d" % position for position in positions)]
    return Stream(call.context, schema, [Batch.of([row])], KnownSeeker({chromosome}))


COMMAND = Command(
    "GORROW chrom,pos | chrom,start,stop",
    "One row: a position, or a segment. The chromosome gets the prefix chr if it lacks it.",
    gorrow,
    role=Role.SOURCE,
    arguments=(1, 5),
    contract=SOURCE,
    examples=["gorrow chr1,1000", "gorrow 1,1000,2000 | join -segsnp -ic #dbsnp#"],
)
