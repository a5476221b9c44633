"""The ATMAX command, which keeps each group's row with the greatest value."""

from functools import partial

from gorpy.commands.grouping import atmin

COMMAND = atmin.COMMAND._replace(
    usage="ATMAX [binsize] column [options]",
    help=atmin.COMMAND.help.replace("least", "greatest"),
    body=partial(atmin.at_extreme, True),
    examples=["nor #wgsvars# | atmax Depth -gc PN -last"],
)
