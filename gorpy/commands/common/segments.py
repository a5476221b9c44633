"""Read the input of a segment command."""

from __future__ import annotations

from gorpy.commands.call import Call
from gorpy.data.arrays import Ints
from gorpy.data.batch import Batch
from gorpy.operators.join.intervals import checked_stops, holds_reads

SEGMENT_NAMES = ["Chrom", "bpStart", "bpStop"]


def require_columns(call: Call, *names: str) -> None:
    """Refuse an input that is too narrow to have these columns after its chromosome and start."""
    if len(call.schema) < 2 + len(names):
        raise call.misuse(f"The input needs a chromosome, a start and {' and '.join(names)}.")


def stops_of(call: Call, batch: Batch) -> Ints:
    """Read the stops of the input's segments, none of which may lie before its start."""
    stops = batch.integers(2, "stop", "A segment has its stop in column 3.")
    return checked_stops(batch, batch.loci.positions, stops, holds_reads(call.schema))
