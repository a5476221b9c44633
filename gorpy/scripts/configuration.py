"""The files that a project keeps its aliases and its reference build in."""

from __future__ import annotations

import os

from gorpy.errors import DataError
from gorpy.formats.files import read_lines
from gorpy.streams.context import Settings
from gorpy.streams.genome import DEFAULT_SIZES, Genome

DEFAULT_ALIASES = "gor_aliases.txt"


def read_aliases(settings: Settings) -> dict[str, str]:
    if settings.aliases is None and not os.path.isfile(os.path.join(settings.root, DEFAULT_ALIASES)):
        return {}
    aliases: dict[str, str] = {}
    for name, text in _pairs(settings, settings.aliases or DEFAULT_ALIASES):
        aliases[name.lower()] = f"{aliases[name.lower()]},{text}" if name.lower() in aliases else text
    return aliases


def read_genome(settings: Settings) -> Genome:
    values = dict(_pairs(settings, settings.config)) if settings.config else {}
    sizes = DEFAULT_SIZES
    if size_file := values.get("buildSizeFile"):
        sizes = {}
        for name, size in _pairs(settings, size_file):
            if size.isdecimal():
                sizes[name.encode()] = int(size)
            elif not name.startswith("#"):
                raise DataError(f"In {size_file}, the length of {name} is '{size}', which is not an integer.")
    return Genome(sizes, os.path.join(settings.root, values["buildPath"]) if "buildPath" in values else None)


def _pairs(settings: Settings, name: str) -> list[tuple[str, str]]:
    """The first two cells of each line that has a tab."""
    rows = (line.split("\t") for line in read_lines(name, os.path.join(settings.root, name)))
    return [(cells[0].strip(), cells[1].strip()) for cells in rows if len(cells) > 1 and cells[0].strip()]
