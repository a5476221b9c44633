"""The SELFJOIN command, which joins the input to itself by position."""

from __future__ import annotations

from functools import partial

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command
from gorpy.data.batch import Batch
from gorpy.data.parts import Numbers
from gorpy.execution.stream import Stream
from gorpy.genome.footprints import POSITIONS
from gorpy.operators.join.intervals import JoinSide
from gorpy.operators.join.sweep import Pairs, sweep_join
from gorpy.plan.contract import BY_CHROMOSOME
from gorpy.plan.words import Option, Role


def selfjoin(call: Call) -> Stream:
    """Pair each row with every row of the input at its position, or within -f of it."""
    schema = call.schema
    side = JoinSide(POSITIONS, keys=call.columns("-x"))
    left, right = call.stream.tee()

    def rows(pairs: Pairs) -> Batch:
        apart = pairs.distances()
        partners = (part.take(pairs.rights) for part in pairs.right.batch.between(1, len(schema)))
        return pairs.left.take(pairs.lefts).append(Numbers(apart - (apart > 0)), *partners)

    chunks = sweep_join(left, side, right, side, call.integer("-f", 0, least=0), any_build=True)
    tasks = (partial(rows, pairs) for chunk in chunks for pairs in chunk.pairs())
    return left.derive(schema.joined(schema, ["distance", *schema.columns[1:]]), tasks)


COMMAND = Command(
    "SELFJOIN [options]",
    """Pair each row with every row of the same input at its position, itself included.

    After the row come `distance` and the partner's columns from the second on. For a partner that lies after the row,
    `distance` is one less than the difference of their positions.""",
    selfjoin,
    role=Role.GOR_STEP,
    options=[
        Option("-f n", "Rows that are up to n positions apart are paired too."),
        Option("-x columns", "These cells must be equal too."),
    ],
    contract=BY_CHROMOSOME._replace(needs_order=False),
    examples=["gor #wgsvars# | select 1,2,PN | selfjoin | where PN < PNx | top 3"],
)
