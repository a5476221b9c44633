"""The `gorpy cache` tool, which shows, touches or empties the cache of results and order indexes."""

from __future__ import annotations

import os
from argparse import Namespace

from gorpy.catalog.tools.parser import Subcommands, subcommand
from gorpy.formats.base.context import FileContext
from gorpy.storage.cache import Cache
from gorpy.storage.output import remove
from gorpy.storage.places import ORDER, RESULTS, cache_folder


def add_to(commands: Subcommands) -> None:
    """Add the `cache` subcommand to the parser."""
    parser = subcommand(commands, "cache", "show or empty the cache", _cache)
    meaning = "purge removes all that no running script uses; touch marks all as just used"
    parser.add_argument("action", nargs="?", choices=["show", "purge", "touch"], default="show", help=meaning)
    parser.add_argument("-d", "--cachedir", metavar="FOLDER", help="as given to gorpipe")


def _cache(context: FileContext, options: Namespace) -> list[str]:
    given = options.cachedir or context.settings.cache
    results, order = (cache_folder(context.settings.root, given, kind) for kind in (RESULTS, ORDER))
    cache = Cache(results)

    def indexes() -> list[str]:
        return [os.path.join(order, name) for name in os.listdir(order)] if os.path.isdir(order) else []

    if options.action == "touch":
        cache.touch()
    elif options.action == "purge":
        if os.path.isdir(results):
            cache.tidy(-1)
        for path in indexes():
            remove(path)
    sizes = [sum(group.sizes.values()) for group in cache.groups()], [*map(os.path.getsize, indexes())]
    rows = zip(("results", "order indexes"), sizes, (results, order), strict=True)
    return ["#Kind\tCount\tBytes\tFolder", *(f"{kind}\t{len(each)}\t{sum(each)}\t{path}" for kind, each, path in rows)]
