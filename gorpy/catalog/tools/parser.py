"""The command line of the tools."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterable
from typing import Any, NoReturn, TypeAlias

from gorpy.errors import UsageError
from gorpy.formats.base.context import FileContext

# Does a subcommand's work, and gives the lines that it prints.
Job: TypeAlias = Callable[[FileContext, argparse.Namespace], Iterable[str] | None]
Subcommands: TypeAlias = Any


class ToolParser(argparse.ArgumentParser):
    """An argument parser that reports a mistake as a UsageError, so that EXEC can use it too."""

    def error(self, message: str) -> NoReturn:
        """Raise argparse's message, with the usage line, instead of ending the process."""
        raise UsageError(f"{message[:1].upper()}{message[1:]}.", self.format_usage().strip())


def subcommand(commands: Subcommands, names: str, meaning: str, job: Job | None = None) -> ToolParser:
    """Add a subcommand that runs `job`, and return its parser. `names` is its name and aliases, with spaces between."""
    name, *others = names.split()
    parser: ToolParser = commands.add_parser(
        name, aliases=others, help=meaning, description=meaning, allow_abbrev=False
    )
    parser.set_defaults(job=job)
    return parser


def listed(text: str) -> list[str]:
    """Split an option's value at commas."""
    return text.split(",")
