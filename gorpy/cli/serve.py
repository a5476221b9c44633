"""The `gorpy serve` program, which runs the GMQL server or adds an account to it."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from getpass import getpass

from gorpy.catalog.tools.parser import ToolParser
from gorpy.cli.reporting import reported
from gorpy.errors import UsageError, needing_extra
from gorpy.gmql.server.rules import Options

DEFAULTS = Options("")


def main(arguments: Sequence[str]) -> int:
    """Run `gorpy serve` with these command-line arguments, and return the exit status."""
    return reported(lambda: _main(arguments))


def _main(arguments: Sequence[str]) -> None:
    if arguments[:1] == ["adduser"]:
        _add_user(_user_parser().parse_args(arguments[1:]))
    else:
        _serve(_parser().parse_args(arguments))


def _parser() -> ToolParser:
    parser = ToolParser("gorpy serve", description="Serve GMQL.", epilog="gorpy serve adduser makes an account.")
    parser.add_argument(
        "--root", required=True, metavar="DIR", help="where all is kept; public datasets go in DIR/public"
    )
    parser.add_argument("--port", type=int, default=8000, metavar="N", help="default: %(default)s; 0 takes a free one")
    parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s, which only this machine reaches")
    parser.add_argument("--allow-guests", action="store_true", help="let anyone in without an account")
    parser.add_argument("--allow-registration", action="store_true", help="let anyone make an account")
    for flag, kind, default, meaning in (
        ("--token-hours", float, DEFAULTS.token_hours, "how long a login lasts"),
        ("--upload-gb", float, DEFAULTS.upload_bytes >> 30, "the size of one upload"),
        ("--jobs", int, DEFAULTS.jobs, "jobs that run at a time"),
    ):
        parser.add_argument(flag, type=kind, default=default, metavar="N", help=f"{meaning}; default: %(default)s")
    parser.add_argument(
        "--workers", type=int, default=0, metavar="N", help="a job's samples at a time; one for each core"
    )
    parser.add_argument("--cluster", metavar="ADDRESS", help="run on this Dask scheduler, whose machines share DIR")
    return parser


def _user_parser() -> ToolParser:
    parser = ToolParser(
        "gorpy serve adduser", description="Make an account. Its password is asked for, or read from a pipe."
    )
    parser.add_argument("name")
    parser.add_argument("--root", required=True, metavar="DIR")
    parser.add_argument("--replace", action="store_true", help="give a user who exists a new password")
    return parser


def _serve(given: Namespace) -> None:
    with needing_extra("server", "The server"):
        from gorpy.gmql.server.running import serve
    if not all(0 < each < 1e9 for each in (given.token_hours, given.upload_gb, given.jobs)):
        raise UsageError("--token-hours, --upload-gb and --jobs must be above 0 and below 1,000,000,000.")
    limits = given.token_hours, int(given.upload_gb * (1 << 30)), given.jobs, given.workers
    options = Options(
        os.path.realpath(given.root), given.allow_guests, given.allow_registration, *limits, given.cluster
    )
    serve(options, given.host, given.port)


def _add_user(given: Namespace) -> None:
    with needing_extra("server", "The server"):
        from gorpy.gmql.server.accounts import Accounts
        from gorpy.gmql.server.database import open_database
    password = getpass() if sys.stdin.isatty() else sys.stdin.readline().rstrip("\r\n")
    if sys.stdin.isatty() and password != getpass("Again: "):
        raise UsageError("The passwords differ.")
    with open_database(given.root) as database:
        Accounts(database, Options(given.root)).add(given.name, password, replaces=given.replace)
