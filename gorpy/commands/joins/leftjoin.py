"""The LEFTJOIN command: JOIN that keeps the left rows without a match."""

from __future__ import annotations

from functools import partial

from gorpy.commands.joins import join
from gorpy.plan.words import Option

COMMAND = join.COMMAND._replace(
    usage="LEFTJOIN condition [options] file|<(query)",
    help="JOIN with -l: left rows that have no match are kept.",
    body=partial(join.join, keeps_all=True),
    options=[
        *(option for option in join.COMMAND.options if option.name not in join.SEMI_JOINS),
        Option("-h", "Accepted; it has no effect."),
    ],
    examples=["gor #dbsnp# | leftjoin -snpseg -r -e none #genes# | top 3"],
)
