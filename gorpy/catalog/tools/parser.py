"""The command line of the tools."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterable
from typing import Any, NoReturn, TypeAlias

from gorpy.errors import UsageError
from gorpy.execution.context import Context

# Does a subcommand's work, and gives the lines that it prints.
Job: TypeAlias = Callable[[Context, argparse.Namespace], Iterable[str] | None]
Subcommands: TypeAlias = Any


class ToolParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message[:1].upper()}{message[1:]}.", self.format_usage().strip())


def subcommand(commands: Subcommands, names: str, meaning: str, job: Job | None = None) -> ToolParser:
    """`names` are its name and any others, with spaces between them."""
    name, *others = names.split()
    parser: ToolParser = commands.add_parser(
        name, aliases=others, help=meaning, description=meaning, allow_abbrev=False
    )
    parser.set_defaults(job=job)
    return parser


def listed(text: str) -> list[str]:
    return text.split(",")
