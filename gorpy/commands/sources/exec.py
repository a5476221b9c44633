"""The EXEC command, which runs a subcommand of `gorpy` as a source."""

from __future__ import annotations

from gorpy.catalog.tools.registry import tool_parser
from gorpy.commands.call import Call
from gorpy.commands.declaration import MANY, Command
from gorpy.data.batch import Batch
from gorpy.data.schema import Schema
from gorpy.errors import ParsingError, UsageError
from gorpy.execution.stream import Stream
from gorpy.language.parameters import value_of
from gorpy.language.scanning import as_bytes
from gorpy.plan.contract import SOURCE, Effect
from gorpy.plan.words import Role


def execute(call: Call) -> Stream:
    """Run the subcommand in this process, and return the lines that it prints as a NOR table."""
    program, *words = (value_of(word) for word in call.arguments)
    if program.lower() not in ("gor", "gorpy"):
        raise call.misuse("EXEC runs only the subcommands of gorpy, which may be called gor.", call.arguments[0])
    call.context.run_outside("EXEC")
    try:
        options = tool_parser()[0].parse_args(words)
        lines = list(options.job(call.context, options) or [""])
    except SystemExit:  # argparse has printed the help that was asked for
        lines = [""]
    except UsageError as error:
        raise ParsingError(error.problem, error.cure) from error
    width = max(line.count("\t") + 1 for line in lines)
    names = ["Result"] if width == 1 else [f"col{number + 1}" for number in range(width)]
    if lines[0].startswith("#"):
        names = [*lines.pop(0)[1:].split("\t"), *names][:width]
    rows = [[*as_bytes(line).split(b"\t"), *[b""] * width][:width] for line in lines]
    return Stream(call.context, Schema.from_header(names, False), [Batch.of(rows)] if rows else [])


COMMAND = Command(
    "EXEC gor subcommand ...",
    """Run `gorpy manager`, `gorpy link` or `gorpy index`, and give what it prints as a NOR table.

    If its first line starts with #, that is the header. Otherwise the columns are Result, or col1, col2 and so on.""",
    execute,
    role=Role.SOURCE,
    arguments=(2, MANY),
    has_expression=True,
    contract=SOURCE._replace(effect=Effect.RUNS),
    examples=["exec gor manager select wgsvars.gord -a CHILD"],
)
