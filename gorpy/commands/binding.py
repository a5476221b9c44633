"""Turn the text of a query into a stream: each step is bound to the one before it, from the left."""

from __future__ import annotations

import re
from contextlib import nullcontext

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command, Effect, Role
from gorpy.commands.inputs import in_part
from gorpy.commands.registry import command_names, find_command, first_command
from gorpy.commands.whitelist import listed_steps
from gorpy.errors import GorError, ParsingError, Span, suggestion
from gorpy.execution.context import Context
from gorpy.execution.inference import typed
from gorpy.execution.stream import Stream
from gorpy.genome.ranges import Range
from gorpy.language.scanning import QUOTED, cut

MAX_STEPS = 2000
PUSHING = ("GOR", "GORIF", "TABLEFUNCTION")  # the sources that limit themselves to a part of PGOR


def starts_with_step(query: Span) -> bool:
    first = first_command(query)
    return not cut(query, "|") or (first is not None and not first.role.is_source)


def runs_in_parts(query: Span) -> bool:
    return (first := first_command(query)) is not None and first.takes_steps


def call_of(context: Context, query: Span, stream: Stream | None = None) -> Call:
    """Of the first step, without running it."""
    step, *rest = cut(query, "|")
    command, words = _command_and_words(_with_values(context, step), stream)
    call = Call(context, command, step, words, stream, None)
    call.steps = rest
    return call


def bind(
    context: Context, query: Span, within: Range | None = None, stream: Stream | None = None, listed_as: str = ""
) -> Stream:
    """If a stream is given, the query is steps that follow it."""
    steps = cut(query, "|")
    if len(steps) > MAX_STEPS:
        raise ParsingError(f"The query has more than {MAX_STEPS} steps.", "", steps[MAX_STEPS])
    traced = None
    for number, step in enumerate(steps, 1):
        if not listed_as and first_command(step) is None and (listed := listed_steps(context, step)):
            stream = bind(context, Span.whole(listed), within, stream, cut(step, " ")[0].text)
            continue
        command, words = _command_and_words(_with_values(context, step), stream)
        label, was_genomic = f"{command.name} (step {number})", stream is not None and stream.schema.genomic
        try:
            if command.effect is not Effect.NONE:
                context.check_own_text(command.name, step)
            if stream is not None:
                _check_context(command, stream, step)
                stream = typed(stream) if command.needs_types else stream
                stream = stream.in_order() if command.needs_order else stream
            call = Call(context, command, step, words, stream, within)
            call.steps, call.listed_as = steps[number:], listed_as
            with context.trace.binding(step.text, traced) if context.trace else nullcontext() as traced:
                stream = command.body(call)
        except GorError as error:
            raise (error if command.takes_steps and error.step else error.within(label, step)) from error.__cause__
        stream.step = (label, step)
        if context.trace and traced:
            context.trace.follow(traced, stream)
        if not was_genomic and command.name not in PUSHING:
            stream = in_part(stream, within)
        if command.takes_steps:
            break
    if stream is None:
        raise ParsingError("The query is empty.", "Try: gor FILE | top 10")
    return stream


def _command_and_words(step: Span, stream: Stream | None) -> tuple[Command, list[Span]]:
    command = first_command(step)
    if command and (stream is not None or command.role.is_source):
        return command, cut(step.part(len(command.name)), " ")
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


def _check_context(command: Command, stream: Stream, step: Span) -> None:
    if command.role is Role.SOURCE:
        raise ParsingError("A source can only start a query.", "To bring in more rows, use MERGE or JOIN.", step)
    if command.role is Role.GOR_STEP and not stream.schema.genomic:
        cure = "If the first two columns are a chromosome and a position, put TOGOR before it."
        raise ParsingError("This command works only in GOR context, and here the context is NOR.", cure, step)
    if command.role is Role.NOR_STEP and stream.schema.genomic:
        raise ParsingError("This command works only in NOR context, and here the context is GOR.", "", step)


def _with_values(context: Context, step: Span) -> Span:
    """Replace each word getvalue(query,n) by that cell of the query's first row. The query may be in quotes."""
    if "getvalue(" not in step.text.lower():
        return step
    from gorpy.commands.effects import checked_filling

    words = []
    for word in cut(step, " "):
        found = re.fullmatch(r"(?is)getvalue\(\s*(.+?)\s*,\s*([0-9]{1,9})\s*\)", word.text)
        words.append(_first_cell(context, word, found[1], int(found[2])) if found else word.text)
    return Span.whole(checked_filling(step.text, " ".join(words)))


def _first_cell(context: Context, word: Span, query: str, number: int) -> str:
    if re.fullmatch(QUOTED, query):
        query = query[1:-1].replace("\\" + query[0], query[0])
    stream = context.query(Span.whole(query))
    hidden = [] if stream.schema.genomic else [stream.schema.hidden_chromosome, b"0"]
    if not 1 <= number <= len(hidden) + len(stream.schema):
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
