"""The files that a project keeps its aliases and its reference build in."""

from __future__ import annotations

from functools import partial

from gorpy.errors import DataError
from gorpy.formats.base.context import FileContext
from gorpy.genome.build import Genome

DEFAULT_ALIASES = "gor_aliases.txt"


def read_aliases(context: FileContext) -> dict[str, str]:
    """Read the project's aliases, by their names in lower case. The texts of a repeated name are joined by commas."""
    file = context.settings.aliases or DEFAULT_ALIASES
    if context.settings.aliases is None and not context.files.is_file(context.path(file)):
        return {}
    aliases: dict[str, str] = {}
    for name, text in _pairs(context.files.lines(file, context.path(file))):
        aliases[name.lower()] = f"{aliases[name.lower()]},{text}" if name.lower() in aliases else text
    return aliases


def read_config(context: FileContext) -> dict[str, str]:
    """Read the keys and values of the config file, if one is given."""
    name = context.settings.config
    return dict(_pairs(context.files.lines(name, context.path(name)))) if name else {}


def read_genome(context: FileContext) -> Genome:
    """Describe the reference build that the settings and the config give."""
    reference = context.settings.reference or context.config.get("buildPath")
    opener = partial(context.reference, reference) if reference else None
    return Genome(_positions(context, "buildSizeFile"), _positions(context, "buildSplitFile"), opener)


def _positions(context: FileContext, key: str) -> dict[bytes, int] | None:
    """Read a position on each chromosome, from the file that the config names."""
    if not (file := context.config.get(key)):
        return None
    pairs = [pair for pair in _pairs(context.files.lines(file, context.path(file))) if not pair[0].startswith("#")]
    for name, number in pairs:
        if not number.isdecimal():
            raise DataError(f"In {file}, {name} has '{number}', which is not an integer.")
    return {name.encode(): int(number) for name, number in pairs}


def _pairs(lines: list[str]) -> list[tuple[str, str]]:
    """Return the first two cells of each line that has a tab."""
    rows = (line.split("\t") for line in lines)
    return [(cells[0].strip(), cells[1].strip()) for cells in rows if len(cells) > 1 and cells[0].strip()]
