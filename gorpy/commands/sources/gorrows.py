"""The GORROWS command, which makes rows along a range."""

from __future__ import annotations

from gorpy.commands.call import LARGEST, Call
from gorpy.commands.declaration import Command
from gorpy.commands.sources._counting import counting
from gorpy.data.arrays import Ints
from gorpy.data.parts import Numbers, Part
from gorpy.data.schema import Schema
from gorpy.execution.seeker import KnownSeeker
from gorpy.execution.stream import Stream
from gorpy.genome.ranges import Range
from gorpy.kernels.text.cells import Text
from gorpy.plan.contract import SOURCE
from gorpy.plan.words import Option, Role


def gorrows(call: Call) -> Stream:
    """Generate a position, or with -segment a segment, at each step of the range."""
    span = Range.parse(call.text("-p") or "", call.word("-p"))
    if not 0 <= span.start < span.stop <= LARGEST:
        raise call.misuse("-p needs a range whose end lies after its start.", call.word("-p"))
    width = call.integer("-segment", 0, least=1)

    def columns(positions: Ints) -> list[Part]:
        stops = [Numbers(positions + width)] if width else []
        return [Text.constant(span.chromosome, len(positions)), Numbers(positions), *stops]

    schema = Schema.of(["chrom", "bpStart", "bpStop"] if width else ["chrom", "pos"], genomic=True)
    positions = range(span.start, span.stop, call.integer("-step", 1, least=1))
    return Stream(call.context, schema, counting(positions, columns), KnownSeeker({span.chromosome}))


COMMAND = Command(
    "GORROWS -p chrom:start-stop [options]",
    "A row for each position from the start up to, but not including, the stop.",
    gorrows,
    role=Role.SOURCE,
    options=[
        Option("-p range", "The positions."),
        Option("-step k", "Every kth position. The default is 1."),
        Option("-segment w", "Segments of this length, in place of positions."),
    ],
    contract=SOURCE,
    examples=["gorrows -p chr1:0-3000 -step 1000 -segment 1000"],
)
