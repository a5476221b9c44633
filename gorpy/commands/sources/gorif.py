"""The GORIF command: GOR that leaves out missing files."""

from __future__ import annotations

from gorpy.commands.call import Call
from gorpy.commands.common.source_options import DEFAULT_HEADER, without_missing
from gorpy.commands.sources import gor
from gorpy.execution.stream import Stream


def gorif(call: Call) -> Stream:
    """Read the files that exist as GOR does. If none does, return the empty table of -dh."""
    return without_missing(call, genomic=True) or gor.gor(call)


COMMAND = gor.COMMAND._replace(
    usage="GORIF [options] file...",
    help="As GOR, but files that do not exist are left out.",
    body=gorif,
    options=[DEFAULT_HEADER, *gor.COMMAND.options],
    examples=["gorif absent.gor #genes# | top 2", "gorif absent.gor -dh Chrom,Pos,Gene"],
)
