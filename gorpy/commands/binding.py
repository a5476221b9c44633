"""Turn the text of a query into a stream: each step is bound to the one before it, from the left."""

from __future__ import annotations

import re

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command, Role
from gorpy.commands.registry import command_names, find_command
from gorpy.errors import GorError, ParsingError, Place, suggestion
from gorpy.language.scanning import QUOTED, cut
from gorpy.streams.context import Context
from gorpy.streams.inference import typed
from gorpy.streams.ranges import Range
from gorpy.streams.stream import Stream

MOST_STEPS = 2000


def starts_with_step(query: Place) -> bool:
    steps = cut(query, "|")
    first = find_command(cut(steps[0], " ")[0].text) if steps else None
    return not steps or (first is not None and first.role is not Role.SOURCE)


def bind(context: Context, query: Place, within: Range | None = None, stream: Stream | None = None) -> Stream:
    """If a stream is given, the query is steps that follow it."""
    steps = cut(query, "|")
    if len(steps) > MOST_STEPS:
        raise ParsingError(f"The query has more than {MOST_STEPS} steps.", "", steps[MOST_STEPS])
    for number, step in enumerate(steps, 1):
        command, words = _command_and_words(_with_values(context, step), stream)
        label = f"{command.name} (step {number})"
        try:
            if stream is not None:
                _check_context(command, stream, step)
                stream = typed(stream) if command.needs_types else stream
                stream = stream.in_order() if command.needs_order else stream
            stream = command.body(Call(context, command, step, words, stream, within))
        except GorError as error:
            raise error.within(label, step) from error.__cause__
        stream.step = (label, step)
    if stream is None:
        raise ParsingError("The query is empty.", "Try: gor FILE | top 10")
    return stream


def _command_and_words(step: Place, stream: Stream | None) -> tuple[Command, list[Place]]:
    name = re.match(r"[a-zA-Z]\w*(?![^\s(])", step.text)
    command = find_command(name[0]) if name else None
    if name and command and (stream is not None or command.role is Role.SOURCE):
        return command, cut(step.part(name.end()), " ")
    words = cut(step, " ")
    if stream is not None:
        cure = suggestion(words[0].text, command_names()) + "`gorpipe help commands` lists them."
        raise ParsingError(f"There is no command {words[0].text}.", cure, words[0])
    if command:
        raise ParsingError(
            f"{command.name} is a step, but a query starts with a source.", "Try: gor FILE | ...", words[0]
        )
    implied = find_command("GOR")
    assert implied
    return implied, words


def _check_context(command: Command, stream: Stream, step: Place) -> None:
    if command.role is Role.SOURCE:
        raise ParsingError("A source can only start a query.", "To bring in more rows, use MERGE or JOIN.", step)
    if command.role is Role.GOR_STEP and not stream.header.genomic:
        cure = "If the first two columns are a chromosome and a position, put TOGOR before it."
        raise ParsingError("This command works only in GOR context, and here the context is NOR.", cure, step)
    if command.role is Role.NOR_STEP and stream.header.genomic:
        raise ParsingError("This command works only in NOR context, and here the context is GOR.", "", step)


def _with_values(context: Context, step: Place) -> Place:
    """The step, with each word getvalue('query',n) replaced by that cell of the query's first row."""
    if "getvalue(" not in step.text.lower():
        return step
    words = []
    for word in cut(step, " "):
        found = re.fullmatch(rf"(?i:getvalue)\(\s*({QUOTED})\s*,\s*([0-9]{{1,9}})\s*\)", word.text)
        words.append(_first_cell(context, word, found[1], int(found[2])) if found else word.text)
    return Place.whole(" ".join(words))


def _first_cell(context: Context, word: Place, quoted: str, number: int) -> str:
    stream = context.query(Place.whole(quoted[1:-1].replace("\\" + quoted[0], quoted[0])))
    hidden = [] if stream.header.genomic else [stream.header.hidden_chromosome, b"0"]
    if not 1 <= number <= len(hidden) + len(stream.header):
        raise ParsingError(f"The query of GETVALUE has no column {number}.", "In NOR, the first one is number 3.", word)
    batch = next(stream.batches(), None)
    if batch is None:
        return ""
    cell = hidden[number - 1] if number <= len(hidden) else batch.slice(0, 1).text(number - 1 - len(hidden))[0]
    text = cell.decode(errors="surrogateescape")
    # A cell is data: it may not bring a nested query, or anything else that runs, into the step.
    if re.search(r"""[(){}'"|;]""", text):
        return "'" + re.sub(r"(['\\])", r"\\\1", text) + "'"
    return text
