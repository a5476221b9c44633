"""The `gorpy manager` tool, which inserts, selects and deletes a dictionary's lines, and keeps its buckets."""

from __future__ import annotations

import re
from argparse import Namespace
from contextlib import AbstractContextManager

from gorpy.catalog.dictionaries.buckets import Packing, bucketize, drop_buckets, remove_old_files
from gorpy.catalog.dictionaries.reading import SourceSelection, read_merged
from gorpy.catalog.dictionaries.table import NO_RANGE, EditableDictionary, Line, open_for_editing
from gorpy.catalog.named_file import NamedFile
from gorpy.catalog.tools.parser import Job, Subcommands, ToolParser, listed, subcommand
from gorpy.errors import DataError, UsageError
from gorpy.formats.base.context import FileContext
from gorpy.formats.base.request import ReadRequest
from gorpy.storage.output import LOCK_SECONDS

LAST_POSITION = "2147483647"
DEFAULT_SIZES = {"BUCKET_SIZE": 100, "MIN_BUCKET_SIZE": 20}


def add_to(commands: Subcommands) -> None:
    """Add the `manager` subcommand and its actions to the parser."""
    actions = subcommand(commands, "manager", "keep a dictionary").add_subparsers(required=True, metavar="ACTION")

    def action(names: str, meaning: str, job: Job) -> ToolParser:
        parser = subcommand(actions, names, meaning, job)
        parser.add_argument("dictionary", help="other paths are absolute, or from its folder")
        parser.add_argument("--lock_timeout", type=float, default=LOCK_SECONDS, metavar="SECONDS")
        return parser

    insert = action("insert i", "add a line for each file, making the dictionary if need be", _insert)
    insert.add_argument("-a", "--alias", default="")
    insert.add_argument("-r", "-p", "--range", default="", help="as chr1, chr1:5-50 or chr1:5-chr2:7")
    insert.add_argument("--tagskey", action="store_true", help="from now on, replace the line with the same tags")
    several = action("multiinsert m", "the same, with item i of each list for file i", _insert_several)
    several.add_argument("-a", "--aliases", type=listed)
    several.add_argument("-r", "--ranges", type=listed)
    for parser in (insert, several):
        parser.add_argument("files", nargs="+", metavar="FILE")
        parser.add_argument("-t", "--tags", type=listed)
        parser.add_argument("-s", "--source", help="the name of the source column; PN by default")
    for parser in (
        action("select s", "print the lines that pass every filter", _select),
        action("delete d", "remove those lines; no data file is removed", _delete),
    ):
        parser.add_argument("named", nargs="*", metavar="FILE")
        for flags in ("-f --files", "-a --aliases", "-t --tags", "-b --buckets"):
            parser.add_argument(*flags.split(), type=listed, default=[])
        parser.add_argument("-r", "-p", "--range", default="")
        parser.add_argument("--include_deleted", action="store_true")
    buckets = action("bucketize b", "put the lines that have no bucket into buckets", _bucketize)
    buckets.add_argument("-d", "--bucket_dirs", type=listed, metavar="FOLDERS")
    for parser in (buckets, insert, several):
        note = None if parser is buckets else "accepted; it has no effect"
        parser.add_argument("--bucket_size", type=int, help=note or "100 by default")
        parser.add_argument("--min_bucket_size", type=int, help=note or "20 by default")
        parser.add_argument("-c", "--pack_level", choices=list(Packing.__members__), default="CONSOLIDATE", help=note)
        for flags in ("-w --workers", "--max_bucket_count"):
            parser.add_argument(*flags.split(), type=int, help="accepted; it has no effect")
    action("delete_bucket", "take buckets off their lines", _delete_buckets).add_argument("buckets", nargs="+")


def _open_for_editing(
    context: FileContext, options: Namespace, **how: bool
) -> AbstractContextManager[EditableDictionary]:
    file = NamedFile(options.dictionary, context.path(options.dictionary))
    if not file.path.lower().rstrip("/").removesuffix(".link").endswith((".gord", ".gort")):
        raise UsageError(f"{file.name} is not a dictionary: its name must end in .gord.")
    return open_for_editing(context.files, file, options.lock_timeout, **how)


def _range(text: str) -> tuple[str, ...]:
    found = re.fullmatch(r"([^:\s-]+)(?::(\d+))?(?:-(?:([^:\s]+):(?=\d|$)|([^:\s]*[^\d:\s][^:\s]*)$)?(\d*))?", text)
    if text and not found:
        raise UsageError(f"Cannot read the range {text}.", "Write chr1, chr1:5, chr1:5-50 or chr1:5-chr2:7.")
    return (
        (found[1], found[2] or "0", found[3] or found[4] or found[1], found[5] or LAST_POSITION) if found else NO_RANGE
    )


def _insert(context: FileContext, options: Namespace) -> None:
    lines = [Line(file, options.alias, _range(options.range), tuple(options.tags or ())) for file in options.files]
    _add(context, options, lines, options.tagskey)


def _insert_several(context: FileContext, options: Namespace) -> None:
    lists = [each or [""] * len(options.files) for each in (options.aliases, options.ranges, options.tags)]
    if any(len(each) != len(options.files) for each in lists):
        raise UsageError(f"There are {len(options.files)} files, so each list needs as many items.")
    rows = zip(options.files, *lists, strict=True)
    lines = [Line(file, alias, _range(text), (tag,) if tag else ()) for file, alias, text, tag in rows]
    _add(context, options, lines, False)


def _add(context: FileContext, options: Namespace, lines: list[Line], tags_are_keys: bool) -> None:
    with _open_for_editing(context, options, must_exist=False) as table:
        table.properties["SOURCE_COLUMN"] = options.source or table.properties.get("SOURCE_COLUMN", "PN")
        if tags_are_keys:
            table.properties["UNIQUE_TAGS"] = "true"

        def key(line: Line) -> object:
            by_tags = table.is_set("UNIQUE_TAGS", False) and line.all_tags
            return frozenset(line.all_tags) if by_tags else (table.written(line.file), line.alias)

        new = {key(line): line._replace(file=table.written(line.file)) for line in lines}
        if table.is_set("VALIDATE_FILES", True):
            standing = [line for line in table.lines if not line.deleted and key(line) not in new]
            example = [] if "COLUMNS" in table.properties else standing[:1]  # an old line then gives the columns
            for line in [*example, *new.values()]:
                _check_columns(context, table, line)
        table.remove([line for line in table.lines if key(line) in new])
        table.lines += new.values()


def _check_columns(context: FileContext, table: EditableDictionary, line: Line) -> None:
    file = table.file.beside(line.file)
    with context.scope():
        columns = ",".join(
            read_merged(context, [file], SourceSelection(filter_lines=False), ReadRequest(True)).schema.names
        )
    if (known := table.properties.setdefault("COLUMNS", columns)).lower() != columns.lower():
        raise DataError(f"{file.name} has the columns {columns}, but those of {table.file.name} are {known}.")


def _chosen(table: EditableDictionary, options: Namespace) -> list[Line]:
    files, buckets = ({*map(table.written, paths)} for paths in (options.named + options.files, options.buckets))
    aliases, tags, extent = set(options.aliases), set(options.tags), _range(options.range)
    lines = [
        line
        for line in table.lines
        if (not line.deleted or buckets or options.include_deleted)
        and (not files or table.written(line.file) in files)
        and (not buckets or (line.bucket and table.written(line.bucket) in buckets))
        and (not aliases or line.alias in aliases)
        and (not tags or not tags.isdisjoint(line.all_tags))
        and extent in (NO_RANGE, line.range)
    ]
    return sorted(lines, key=lambda line: f"{line.file}:{line.alias}") if aliases or tags else lines


def _select(context: FileContext, options: Namespace) -> list[str]:
    with _open_for_editing(context, options, changes=False) as table:
        return [line.text for line in _chosen(table, options)]


def _delete(context: FileContext, options: Namespace) -> None:
    with _open_for_editing(context, options) as table:
        table.remove(_chosen(table, options))


def _bucketize(context: FileContext, options: Namespace) -> None:
    with _open_for_editing(context, options) as table:
        size, min_size = (
            _size(table, key, given)
            for key, given in zip(DEFAULT_SIZES, (options.bucket_size, options.min_bucket_size), strict=True)
        )
        table.properties |= {"BUCKET_SIZE": str(size), "MIN_BUCKET_SIZE": str(min(min_size, size))}
        if options.bucket_dirs:
            table.properties["BUCKET_DIRS"] = ",".join(options.bucket_dirs)
        folders = [
            table.written(each) for each in listed(table.properties.get("BUCKET_DIRS") or f"{table.own_folder}/b")
        ]
        suits = all(line.file.lower().endswith((".gor", ".gorz")) for line in table.lines)
        if not table.is_set("BUCKETIZE", suits):
            raise DataError(
                f"{table.file.name} lists other than .gor and .gorz files, or has BUCKETIZE = false.",
                "BUCKETIZE = true in its .meta allows buckets.",
            )
        unused = bucketize(context, table, size, min(min_size, size), Packing[options.pack_level], folders)
    remove_old_files(table, unused)


def _size(table: EditableDictionary, key: str, given: int | None) -> int:
    text = str(table.properties.get(key, DEFAULT_SIZES[key]) if given is None else given)
    if not text.isdecimal() or int(text) < 1:
        raise UsageError(f"{key} must be at least 1, but is {text}.")
    return int(text)


def _delete_buckets(context: FileContext, options: Namespace) -> None:
    with _open_for_editing(context, options) as table:
        named = {table.written(bucket) for text in options.buckets for bucket in listed(text)}
        buckets = {line.bucket for line in table.lines if line.bucket and table.written(line.bucket) in named}
        drop_buckets(table, buckets)
    remove_old_files(table, sorted(buckets))
