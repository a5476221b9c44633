"""The `gorpy index` tool, which writes the .gori index of .gorz files."""

from __future__ import annotations

import os
from argparse import Namespace

from gorpy.catalog.tools.parser import Subcommands, subcommand
from gorpy.errors import UsageError
from gorpy.formats.base.context import FileContext
from gorpy.formats.base.input_file import InputFile
from gorpy.formats.gorz.blocks import GorzBlocks
from gorpy.formats.gorz.gori import index_text
from gorpy.formats.gorz.keys import BlockKeys
from gorpy.storage.output import new_file


def add_to(commands: Subcommands) -> None:
    """Add the `index` subcommand to the parser."""
    parser = subcommand(commands, "index", "write the .gori index of .gorz files, which GORpipe uses", _index)
    parser.add_argument("files", nargs="+", metavar="FILE")
    parser.add_argument("-f", "--full", action="store_true", help="list every block, and not two of each chromosome")
    parser.add_argument("-p", "--path", metavar="FOLDER", help="put the indexes there")


def _index(context: FileContext, options: Namespace) -> None:
    for name in options.files:
        if not name.lower().endswith(".gorz"):
            raise UsageError(f"{name} is not a .gorz file.", "WRITE -i TABIX indexes block-gzipped text.")
        with context.scope():
            file = InputFile(context, name, context.path(name))
            start = GorzBlocks(file).start
            keys, ends = BlockKeys(file, start), []
            while start < file.size:
                key = keys.key(start)
                start = keys.after(start)
                ends.append((key, start))
        target = (os.path.join(options.path, os.path.basename(name)) if options.path else name) + ".gori"
        with new_file(target, context.path(target)) as output:
            output.write(index_text(ends, options.full))
