"""Find commands by their names. A command's module is loaded only when a query names it."""

from __future__ import annotations

import os
import re
from functools import cache
from importlib import import_module

from gorpy.commands.declaration import Command
from gorpy.errors import Span

NAME = r"[a-zA-Z]\w*(?![^\s({|])"


@cache
def _modules() -> dict[str, str]:
    """Each command's name, and its module's. Modules whose names start with _ are shared by a family."""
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
    return sorted(_modules())


def source_names() -> list[str]:
    return [name for name in command_names() if family_of(name) in ("sources", "parallel", "outside")]


def family_of(name: str) -> str:
    return _modules()[name].partition(".")[0]


def find_command(name: str) -> Command | None:
    module = _modules().get(name.upper())
    return import_module(f"gorpy.commands.{module}").COMMAND if module else None


def first_command(query: Span) -> Command | None:
    """Give the command that a query's first word names, if it names one."""
    name = re.match(NAME, query.text.lstrip())
    return find_command(name[0]) if name else None


def all_commands() -> list[Command]:
    return [command for name in command_names() if (command := find_command(name))]
