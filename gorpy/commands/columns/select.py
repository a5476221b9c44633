from __future__ import annotations

from gorpy.commands.call import Call
from gorpy.commands.declaration import MANY, Command, Option
from gorpy.errors import Place
from gorpy.kernels.cells import Text
from gorpy.language.columns import column_list
from gorpy.streams.batch import Batch, Selection
from gorpy.streams.header import HIDDEN_NAMES, ColumnType
from gorpy.streams.stream import Stream


def select(call: Call) -> Stream:
    header = call.header
    listed = [
        column
        for word in _without_joining_commas(call.arguments)
        for column in column_list(word, header, call.has("-t"), hidden=True)
    ]
    others = sorted(set(range(len(header))) - set(listed))
    if call.has("-s"):
        listed = sorted({*others, *range(header.fixed)})
    elif call.has("-sort"):
        listed += sorted(others, key=lambda column: header.names[column].upper())
    elif call.has("-append"):
        listed += others
    if len(listed) < header.fixed:
        raise call.misuse("In GOR context, the first two columns selected must be a chromosome and a position.")
    return selected(call.stream, listed)


def selected(stream: Stream, columns: list[int]) -> Stream:
    header = stream.header
    if min(columns, default=0) < 0:
        stream = _with_hidden_copies(stream)
        columns = [column % len(stream.header) for column in columns]
    selection = Selection(columns)
    kept = selection.runs[0][1] if columns and columns[0] == 0 else 0
    moves_rows = kept < header.fixed

    def work(batch: Batch) -> Batch:
        return batch.select(selection).located() if moves_rows else batch.select(selection)

    return stream.transform(stream.header.selected(columns), work, kept)


def _with_hidden_copies(stream: Stream) -> Stream:
    header = stream.header
    cells = (header.hidden_chromosome, b"0")
    wider = header.appended([name + "x" for name in HIDDEN_NAMES], [ColumnType.TEXT, ColumnType.INTEGER])
    return stream.transform(wider, lambda batch: batch.append(*(Text.constant(cell, batch.size) for cell in cells)))


def _without_joining_commas(words: list[Place]) -> list[Place]:
    """A space may stand beside a comma."""
    last = len(words) - 1
    trimmed = [
        word.part(at > 0 and word.text[0] == ",", len(word.text) - (at < last and word.text[-1] == ","))
        for at, word in enumerate(words)
    ]
    return [word for word in trimmed if word.start < word.stop]


COMMAND = Command(
    "SELECT columns... [options]",
    """The listed columns, in the order listed. In GOR the first two become the chromosome and the position.

    An item is a name, a number, name[+1], a range a-b or a-, or a prefix*.""",
    select,
    arguments=(1, MANY),
    options=[
        Option("-s", "The columns that are not listed. In GOR the first two always stay."),
        Option("-t", "Pass over unknown names."),
        Option("-append", "The listed columns, and then the rest."),
        Option("-sort", "The listed columns, and then the rest by name."),
    ],
    examples=["gor #dbsnp# | select 1,2,rsID | top 2", "nor #dbsnp# | select -s Ref-Alt | top 2"],
)
