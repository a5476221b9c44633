"""The BAMFLAG command, which spreads the bits of a read's flag over columns."""

from __future__ import annotations

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command
from gorpy.data.batch import Batch
from gorpy.execution.stream import Stream
from gorpy.kernels.text.cells import Text
from gorpy.plan.contract import ROW_WISE
from gorpy.plan.words import Option, Role

SHORT = "rPair pairMapp sUnmapp mUnmapp qStrand mStrand fInPair sInPair alNotPri fQC dupl"
LONG = """readIsPaired pairIsMapped seqIsUnmapped mateIsUnmapped qStrand mStrand firstInPair secondInPair alignNotPrim
    failsQC pcrOrOptDupl"""


def bamflag(call: Call) -> Stream:
    """Append a column of 0 or 1 for each of the first eleven bits of Flag."""
    (flag,), names = call.named_columns("Flag"), (LONG if call.has("-v") else SHORT).split()
    digits = Text.of([b"0", b"1"])

    def work(batch: Batch) -> Batch:
        flags = batch.integers(flag, "flag")
        return batch.append(*(digits.take(flags >> bit & 1) for bit in range(len(names))))

    return call.stream.transform(call.schema.rebuilt([*call.schema.columns, *names]), work, len(call.schema))


COMMAND = Command(
    "BAMFLAG [-v]",
    "Append a column of 0 or 1 for each of the first eleven bits of Flag.",
    bamflag,
    role=Role.GOR_STEP,
    options=[Option("-v", "Give them longer names."), Option("-h", "Accepted; it has no effect.")],
    contract=ROW_WISE,
    examples=["gor reads.bam | select 1,2,Flag | bamflag | top 2"],
)
