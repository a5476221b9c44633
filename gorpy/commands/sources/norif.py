"""The NORIF command: NOR that leaves out missing files."""

from __future__ import annotations

from gorpy.commands.call import Call
from gorpy.commands.common.source_options import DEFAULT_HEADER, without_missing
from gorpy.commands.sources import nor
from gorpy.execution.stream import Stream


def norif(call: Call) -> Stream:
    """Read the files that exist as NOR does. If none does, return the empty table of -dh."""
    return without_missing(call, genomic=False) or nor.nor(call)


COMMAND = nor.COMMAND._replace(
    usage="NORIF [options] file...",
    help="As NOR, but files that do not exist are left out.",
    body=norif,
    options=[DEFAULT_HEADER, *nor.COMMAND.options],
    examples=["norif absent.tsv -dh PN,Age"],
)
