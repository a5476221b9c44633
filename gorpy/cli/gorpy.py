"""The gorpy tool, whose subcommands are mostly the jobs that are not queries."""

from __future__ import annotations

import argparse
import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from gorpy.api.lake import open_lake
from gorpy.catalog.tools.parser import subcommand
from gorpy.catalog.tools.registry import tool_parser
from gorpy.cli import queries
from gorpy.cli.demo import make_demo
from gorpy.cli.reporting import report
from gorpy.errors import UsageError
from gorpy.execution.context import Settings
from gorpy.formats.base.context import FileContext
from gorpy.session.run import Run
from gorpy.version import __version__

EXAMPLE = "gor -p chr10 #dbsnp# | top 100"


def main(arguments: Sequence[str]) -> int:
    """Run the subcommand that the arguments name, print its lines, and return the exit status."""
    parser, commands = tool_parser()
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("-p", "--root", default=".", metavar="FOLDER", help="where relative paths start")
    demo = subcommand(commands, "demo", "make a small synthetic project to try queries on", _demo)
    demo.add_argument("folder", help="a new or empty folder")
    queries.add_to(commands)
    # These are programs of their own, which cli/start.py runs.
    subcommand(commands, "samql", "filter SAM, BAM and CRAM records with a SamQL clause", _misplaced)
    subcommand(commands, "gmql", "run a GMQL script", _misplaced)
    subcommand(commands, "serve", "serve GMQL to other machines", _misplaced)
    subcommand(commands, "lake", "load databases into a data lake, and query it with SQL", _misplaced)
    subcommand(commands, "rma", "turn Affymetrix arrays into expression values", _misplaced)
    try:
        options = parser.parse_args(arguments)
        if options.job is None:
            return queries.run_query(options)
        if not os.path.isdir(options.root):
            raise UsageError(f"{options.root} is not a folder.")
        with Run(Settings(options.root, open_lake=open_lake)) as run:
            lines = list(options.job(run, options) or ())
    except Exception as error:
        return report(error)
    for line in lines:
        print(line)
    return 0


def _misplaced(context: FileContext, options: argparse.Namespace) -> None:
    raise UsageError("This subcommand must come straight after gorpy.")


def _demo(context: FileContext, options: argparse.Namespace) -> list[str]:
    make_demo(folder := Path(context.path(options.folder)))
    return ["Made a synthetic project. Try:", f"  cd {shlex.quote(str(folder))}", f'  gorpipe "{EXAMPLE}"']
