"""The COLUMNSORT command, which puts the listed columns first and sorts the rest by name."""

from functools import partial

from gorpy.commands.columns import columnreorder

COMMAND = columnreorder.COMMAND._replace(
    usage="COLUMNSORT columns... [-t]",
    help=columnreorder.COMMAND.help.replace("in their old order", "by name"),
    body=partial(columnreorder.reorder, by_name=True),
    examples=["gor #dbsnp# | columnsort 1,2 | top 2"],
)
