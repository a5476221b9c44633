from __future__ import annotations

from collections import deque
from collections.abc import Iterator

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command, Option
from gorpy.commands.inputs import file_of
from gorpy.errors import ParsingError
from gorpy.formats.registry import write_table
from gorpy.formats.request import WriteRequest
from gorpy.language.columns import one_column
from gorpy.streams.batch import Batch
from gorpy.streams.stream import Stream


def write(call: Call) -> Stream:
    file = file_of(call.context, call.arguments[0])
    index, card = (call.text("-i") or "NONE").upper(), call.word("-card")
    if index not in ("NONE", "CHROM", "FULL"):
        raise ParsingError(f"-i takes NONE, CHROM or FULL, not {call.text('-i')}.", "", call.word("-i"))
    request = WriteRequest(
        level=call.integer("-l", 1, 0, 9),
        index_kind=index,
        md5=call.has("-m"),
        tags=call.text("-tags") or "",
        card=card and (card.text, one_column(card, call.header)),
        maxseg=call.has("-maxseg"),
        infer_schema=call.has("-inferschema"),
    )

    def no_rows() -> Iterator[Batch]:
        write_table(call.stream, *file, request)
        yield from ()

    stream = call.stream.derive(call.header, no_rows())
    call.context.before_finish(lambda: deque(stream.tasks(), 0))  # a later step may never ask for a row
    return stream


COMMAND = Command(
    "WRITE [options] file",
    """Store the rows in a file, and pass on only the header. The file appears whole or not at all.

    The ending chooses the format: .gorz and .norz are compressed and can be sought; .csv has commas; anything else is
    tab-separated text, block-gzipped if the name ends in .gz or .bgz. In GOR, rows out of order are an error.""",
    write,
    arguments=(1, 1),
    options=[
        Option("-l level", "How hard to compress, from 0 to 9; 1 by default."),
        Option("-m", "Also write file.md5."),
        Option(
            "-i NONE|CHROM|FULL", "For .gorz: also write a .gori index, which GORpipe uses and gorpy does not need."
        ),
        Option("-c", "Accepted; blocks are never column-packed, and read the same."),
        Option("-card column", "For .gorz: list the column's values in the .meta."),
        Option("-tags a,b", "For .gorz: put these tags in the .meta."),
        Option("-maxseg", "For .gorz: put the longest segment's length in the .meta."),
        Option("-inferschema", "For .gorz: put the types of all rows' columns in the .meta."),
    ],
    needs_order=True,
    examples=["gor <(nor #genes# | select 1,3,4 | sort -c 1,2:n) | verifyorder | write ends.gorz"],
)
