"""Find commands by their names. A command's module is loaded only when a query names it."""

from __future__ import annotations

import os
from functools import cache
from importlib import import_module

from gorpy.commands.declaration import Command
from gorpy.plan.nodes import Node


@cache
def _modules() -> dict[str, str]:
    """Map each command's name to its module's. Modules whose names start with _ are shared by a family."""
    families = [
        entry
        for entry in os.scandir(os.path.dirname(__file__))
        if entry.is_dir() and entry.name not in ("common", "__pycache__")
    ]
    return {
        file[:-3].upper(): f"{family.name}.{file[:-3]}"
        for family in families
        for file in os.listdir(family.path)
        if file.endswith(".py") and not file.startswith("_")
    }


def command_names() -> list[str]:
    """List the names of all commands, in capitals."""
    return sorted(_modules())


def source_names() -> list[str]:
    """List the commands that can start a query, without loading them."""
    return [name for name in command_names() if family_of(name) in ("sources", "parallel", "outside")]


def family_of(name: str) -> str:
    """Return the name of the folder that a command lies in."""
    return _modules()[name].partition(".")[0]


def find_command(name: str) -> Command | None:
    """Load the command of this name, in any case, if there is one."""
    module = _modules().get(name.upper())
    return import_module(f"gorpy.commands.{module}").COMMAND if module else None


def command_of(node: Node) -> Command:
    """Return the command of a node that has one."""
    command = find_command(node.name)
    assert command
    return command


def all_commands() -> list[Command]:
    """Load every command."""
    return [command for name in command_names() if (command := find_command(name))]
