"""What the segment commands share: their columns' names, and the check of their input's width."""

from __future__ import annotations

from gorpy.commands.call import Call

SEGMENT_NAMES = ["Chrom", "bpStart", "bpStop"]


def require_columns(call: Call, *names: str) -> None:
    """Refuse an input that is too narrow to have these columns after its chromosome and start."""
    if len(call.schema) < 2 + len(names):
        raise call.misuse(f"The input needs a chromosome, a start and {' and '.join(names)}.")
