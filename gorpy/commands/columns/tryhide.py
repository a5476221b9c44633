"""The TRYHIDE command: HIDE that ignores unknown columns."""

from functools import partial

from gorpy.commands.columns import hide

COMMAND = hide.COMMAND._replace(
    usage="TRYHIDE columns...",
    help="As HIDE, but unknown names and numbers are passed over.",
    body=partial(hide.hide, lenient=True),
    examples=["gor #dbsnp# | tryhide Depth,AF | top 2"],
)
