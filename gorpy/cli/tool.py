"""gorpy: the jobs that are not queries."""

from __future__ import annotations

import argparse
import shlex
from collections.abc import Sequence
from pathlib import Path

from gorpy import __version__
from gorpy.cli.demo import make_demo
from gorpy.cli.reporting import report
from gorpy.errors import GorError

EXAMPLE = "gor -p chr10 #dbsnp# | top 100"


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser("gorpy", description="Tools that go with gorpipe and gorshell, which run queries.")
    parser.add_argument("--version", action="version", version=__version__)
    jobs = parser.add_subparsers(title="jobs", required=True)
    demo = jobs.add_parser("demo", help="make a small synthetic project to try queries on")
    demo.add_argument("folder", type=Path, help="a new or empty folder")
    demo.set_defaults(job=_demo)
    options = parser.parse_args(arguments)
    try:
        options.job(options)
    except GorError as error:
        return report(error)
    return 0


def _demo(options: argparse.Namespace) -> None:
    make_demo(options.folder)
    print(
        "Made a synthetic project. Try:", f"cd {shlex.quote(str(options.folder))}", f'gorpipe "{EXAMPLE}"', sep="\n  "
    )
