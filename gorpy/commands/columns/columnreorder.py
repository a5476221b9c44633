"""The COLUMNREORDER command, which moves columns to the front."""

from __future__ import annotations

from gorpy.commands.call import Call
from gorpy.commands.columns._choosing import LENIENT, choosing_contract, listed_columns, other_columns, selected
from gorpy.commands.declaration import MANY, Command
from gorpy.execution.stream import Stream


def reorder(call: Call, by_name: bool = False) -> Stream:
    """Put the listed columns first, and then the rest in input order or, with `by_name`, sorted by name."""
    listed = list(dict.fromkeys(listed_columns(call, call.has("-t"))))
    if len(listed) < 3:
        listed = list(dict.fromkeys([*range(call.schema.fixed), *listed]))
    return selected(call, listed + other_columns(call, listed, by_name))


COMMAND = Command(
    "COLUMNREORDER columns... [-t]",
    """The listed columns, and then the rest in their old order.

    In GOR, a list of three or more starts with the chromosome and the position; a shorter one is put after them.""",
    reorder,
    arguments=(1, MANY),
    options=[LENIENT],
    contract=choosing_contract,
    examples=["gor #dbsnp# | columnreorder 1,2,rsID | top 2"],
)
