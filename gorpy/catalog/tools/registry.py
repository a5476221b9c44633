"""The parser that brings all the tools together, for the `gorpy` program and for EXEC."""

from __future__ import annotations

from gorpy.catalog.tools import cache, index, link, manager
from gorpy.catalog.tools.parser import Subcommands, ToolParser


def tool_parser() -> tuple[ToolParser, Subcommands]:
    """Return a parser of all the tools, and its set of subcommands, to which the caller may add more."""
    parser = ToolParser("gorpy", description="Tools that go with gorpipe and gorshell, which run queries.")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for tool in (manager, link, index, cache):
        tool.add_to(commands)
    return parser, commands
