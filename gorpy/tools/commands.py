"""All the tools."""

from __future__ import annotations

from gorpy.tools import cache, index, link, manager
from gorpy.tools.parser import Parser, Subcommands


def tool_parser() -> tuple[Parser, Subcommands]:
    parser = Parser("gorpy", description="Tools that go with gorpipe and gorshell, which run queries.")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for tool in (manager, link, index, cache):
        tool.add_to(commands)
    return parser, commands
