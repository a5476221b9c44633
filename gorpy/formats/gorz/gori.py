"""The .gori index, which GORpipe uses and gorpy does not need."""

from __future__ import annotations

from collections.abc import Sequence

from gorpy.data.loci import Locus


def index_text(ends: Sequence[tuple[Locus, int]], is_full: bool) -> bytes:
    """Format a .gori index from each block's key and end offset.

    Unless `is_full`, it lists only each chromosome's first and last block.
    """
    names = [None, *(key[0] for key, _ in ends), None]
    if not is_full:
        ends = [end for at, end in enumerate(ends) if not names[at] == names[at + 1] == names[at + 2]]
    entries = (b"%b\t%d\t%d\n" % (*key, end) for at, (key, end) in enumerate(ends) if not at or key != ends[at - 1][0])
    return b"## fileformat=GORIv2\n" + b"".join(entries)
