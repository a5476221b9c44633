"""The TRYWHERE command: WHERE that ignores an invalid condition."""

from __future__ import annotations

from gorpy.commands.call import Call
from gorpy.commands.rows import where
from gorpy.data.batch import Batch
from gorpy.errors import DataError, ParsingError
from gorpy.execution.seeker import ALL_COLUMNS
from gorpy.execution.stream import Stream
from gorpy.expressions.expression import Condition


def trywhere(call: Call) -> Stream:
    """Keep the rows that meet the condition, or all rows if it cannot be parsed or compiled."""
    try:
        condition = Condition(call.rest(0), call.context, call.schema)
    except ParsingError:
        return call.stream.relabel(call.schema)
    is_valid = True

    def prepare() -> None:
        nonlocal is_valid
        try:
            condition.prepare()
        except (DataError, ParsingError):
            is_valid = False

    def work(batch: Batch) -> Batch:
        return batch.filter(condition.test(batch)) if is_valid else batch

    return call.stream.transform(call.schema, work, ALL_COLUMNS, prepare=[prepare])


COMMAND = where.COMMAND._replace(
    usage="TRYWHERE condition",
    help="""As WHERE, but every row passes if the condition is not valid. That covers an unknown column, a wrong type
    and bad syntax. A failure on a row's values is still an error.""",
    body=trywhere,
    examples=["gor #genes# | trywhere Depth > 10 | top 2"],
)
