"""The files that a project keeps its aliases and its reference build in."""

from __future__ import annotations

import os
from functools import partial

from gorpy.errors import DataError
from gorpy.formats.files import read_lines
from gorpy.streams.context import Context, Settings
from gorpy.streams.genome import Genome

DEFAULT_ALIASES = "gor_aliases.txt"


def read_aliases(settings: Settings) -> dict[str, str]:
    if settings.aliases is None and not os.path.isfile(os.path.join(settings.root, DEFAULT_ALIASES)):
        return {}
    aliases: dict[str, str] = {}
    for name, text in _pairs(settings, settings.aliases or DEFAULT_ALIASES):
        aliases[name.lower()] = f"{aliases[name.lower()]},{text}" if name.lower() in aliases else text
    return aliases


def read_config(settings: Settings) -> dict[str, str]:
    return dict(_pairs(settings, settings.config)) if settings.config else {}


def read_genome(context: Context) -> Genome:
    settings = context.settings
    sizes = None
    if size_file := context.config.get("buildSizeFile"):
        sizes = {}
        for name, size in _pairs(settings, size_file):
            if size.isdecimal():
                sizes[name.encode()] = int(size)
            elif not name.startswith("#"):
                raise DataError(f"In {size_file}, the length of {name} is '{size}', which is not an integer.")
    reference = settings.reference or context.config.get("buildPath")
    return Genome(sizes, partial(context.reference, reference) if reference else None)


def _pairs(settings: Settings, name: str) -> list[tuple[str, str]]:
    """The first two cells of each line that has a tab."""
    rows = (line.split("\t") for line in read_lines(name, os.path.join(settings.root, name)))
    return [(cells[0].strip(), cells[1].strip()) for cells in rows if len(cells) > 1 and cells[0].strip()]
