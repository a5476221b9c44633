from __future__ import annotations

from gorpy.commands.call import Call
from gorpy.commands.rows import where
from gorpy.errors import DataError, ParsingError
from gorpy.expressions.expression import Condition
from gorpy.streams.batch import Batch
from gorpy.streams.stream import Stream


def trywhere(call: Call) -> Stream:
    try:
        condition = Condition(call.rest(0), call.stream)
    except ParsingError:
        return call.stream.relabel(call.header)
    is_valid = True

    def prepare() -> None:
        nonlocal is_valid
        try:
            condition.prepare()
        except (DataError, ParsingError):
            is_valid = False

    def work(batch: Batch) -> Batch:
        return batch.filter(condition.test(batch)) if is_valid else batch

    return call.stream.transform(call.header, work, prepare=[prepare])


COMMAND = where.COMMAND._replace(
    usage="TRYWHERE condition",
    help="""As WHERE, but every row passes if the condition is not valid. That covers an unknown column, a wrong type
    and bad syntax. A failure on a row's values is still an error.""",
    body=trywhere,
    examples=["gor #genes# | trywhere Depth > 10 | top 2"],
)
