"""The `gorpy link` tool, which lists, resolves, updates and rolls back the versions of a .link file."""

from __future__ import annotations

from argparse import Namespace

from gorpy.catalog.link_files import FIELDS, epoch_milliseconds, link_file, open_link_for_editing, read_link
from gorpy.catalog.tools.parser import Job, Subcommands, ToolParser, subcommand
from gorpy.errors import DataError
from gorpy.formats.base.context import FileContext
from gorpy.formats.base.properties import parse_assignments


def add_to(commands: Subcommands) -> None:
    """Add the `link` subcommand and its actions to the parser."""
    actions = subcommand(commands, "link", "keep a versioned link file").add_subparsers(required=True, metavar="ACTION")

    def action(name: str, meaning: str, job: Job) -> ToolParser:
        parser: ToolParser = actions.add_parser(name, help=meaning, description=meaning, add_help=False)
        parser.set_defaults(job=job)
        parser.add_argument("--help", action="help")  # -h sets a property
        parser.add_argument("link", help="the ending .link may be left out")
        return parser

    show = action("list", "print the versions", _list)
    show.add_argument("-r", "--raw", action="store_true", help="print all its lines, with spaces for tabs")
    resolve = action("resolve", "print the target", _resolve)
    resolve.add_argument("-f", "--full-entry", action="store_true", help="the version's whole line")
    resolve.add_argument("-i", "--info-only", action="store_true", help="its Info")
    update = action("update", "add a version", _update)
    update.add_argument("target", help="absolute, or from the link's folder")
    update.add_argument("-m", "--md5", default="")
    update.add_argument("-i", "--info", default="")
    change = action("updateMeta", "set or remove properties", _update_properties)
    change.add_argument("-r", "--remove", action="append", default=[], metavar="KEY")
    for parser in (update, change):
        parser.add_argument("-h", "--header", action="append", default=[], metavar="KEY=VALUE", help="set a property")
    for parser in (resolve, action("rollback", "drop the newest version, or all those after a date", _roll_back)):
        parser.add_argument("-d", "--date", type=epoch_milliseconds, help="in ISO form, or as epoch milliseconds")


def _file(context: FileContext, options: Namespace) -> tuple[str, str]:
    return link_file(options.link, context.path(options.link))


def _list(context: FileContext, options: Namespace) -> list[str]:
    if options.raw:
        return [line.replace("\t", "    ") for line in context.files.lines(*_file(context, options)) if line]
    return [FIELDS, *(version.line for version in read_link(context.files, *_file(context, options)).versions)]


def _resolve(context: FileContext, options: Namespace) -> list[str]:
    version = read_link(context.files, *_file(context, options)).at(options.date)
    return [version.line if options.full_entry else version.info if options.info_only else version.target]


def _update(context: FileContext, options: Namespace) -> None:
    with open_link_for_editing(context.files, *_file(context, options)) as link:
        link.properties |= parse_assignments(options.header)
        link.add(options.target, options.md5, options.info)


def _update_properties(context: FileContext, options: Namespace) -> None:
    with open_link_for_editing(context.files, *_file(context, options), must_exist=True) as link:
        kept = {key: value for key, value in link.properties.items() if key not in map(str.upper, options.remove)}
        link.properties = kept | parse_assignments(options.header)


def _roll_back(context: FileContext, options: Namespace) -> None:
    with open_link_for_editing(context.files, *_file(context, options), must_exist=True) as link:
        if not link.versions:
            raise DataError(f"The link {link.name} has no version to drop.")
        kept = [version for version in link.versions if options.date is None or version.time <= options.date]
        link.versions = kept[:-1] if options.date is None else kept
