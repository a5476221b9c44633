"""The TRYSELECT command: SELECT that ignores unknown columns."""

from functools import partial

from gorpy.commands.columns import select
from gorpy.plan.words import Option

COMMAND = select.COMMAND._replace(
    usage="TRYSELECT columns... [-s]",
    help="As SELECT, but unknown names and numbers are passed over.",
    body=partial(select.select, lenient=True),
    options=[Option("-s", "The columns that are not listed, as with TRYHIDE.")],
    examples=["gor #genes# | tryselect 1,2,Strand,Gene_Symbol | top 2"],
)
