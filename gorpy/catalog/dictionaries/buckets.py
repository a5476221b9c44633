"""Put the rows of a dictionary's files together in buckets, so that a query opens fewer files."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from enum import Enum

from gorpy.catalog.dictionaries.members import Member
from gorpy.catalog.dictionaries.reading import SourceSelection, read_merged
from gorpy.catalog.dictionaries.staleness import SOURCES_KEY, BucketFreshness, fingerprint
from gorpy.catalog.dictionaries.table import EditableDictionary, Line
from gorpy.catalog.link_files import now
from gorpy.formats.base.context import FileContext
from gorpy.formats.base.request import ReadRequest
from gorpy.formats.base.write_request import WriteRequest
from gorpy.formats.registry import write_table

GRACE_MILLISECONDS = 86_400_000  # a younger bucket is not removed, since a query may be reading it


class Packing(Enum):
    """The policy for buckets that have fewer live entries than the bucket size.

    NO_PACKING leaves them alone. CONSOLIDATE dissolves the smallest, as many as help to fill whole buckets.
    FULL_PACKING dissolves them all, and puts even a small remainder in a bucket.
    """

    NO_PACKING = 0
    CONSOLIDATE = 1
    FULL_PACKING = 2


def bucketize(
    context: FileContext, table: EditableDictionary, size: int, min_size: int, packing: Packing, folders: Sequence[str]
) -> list[str]:
    """Write buckets of up to `size` entries for the lines without one, and return the buckets no longer needed.

    A group of fewer than `min_size` lines gets a bucket only under FULL_PACKING. Each new bucket goes into the least
    used of `folders`. The dictionary is saved now and then on the way, and the caller must save it at the end.
    """
    _release_stale(context, table)
    live = Counter(line.bucket for line in table.lines if line.bucket and not line.deleted)
    dissolved = _to_dissolve(table, live, size, packing)
    old = {line.bucket for line in table.lines} - {""}
    loose = [line for line in table.lines if _fits_bucket(line) and (not line.bucket or line.bucket in dissolved)]
    uses = Counter({folder: sum(os.path.dirname(bucket) == folder for bucket in live) for folder in folders})
    drop_buckets(table, dissolved | (old - set(live)))
    for number, group in enumerate(_groups([line._replace(bucket="") for line in loose], size), 1):
        if len(group) >= min_size or packing is Packing.FULL_PACKING:
            folder = min(uses, key=uses.__getitem__)
            uses[folder] += 1
            bucket = f"{folder}/b_{table.properties.get('SERIAL', 0)}_{os.urandom(2).hex()}_{number}.gorz"
            _write(context, table, sorted(group, key=lambda line: line.alias), bucket)
            members = set(group)
            table.lines = [line._replace(bucket=bucket) if line in members else line for line in table.lines]
            if number % 20 == 0:  # so that a long run that is cut off keeps most of its work
                table.save()
    return sorted(old - {line.bucket for line in table.lines})


def _release_stale(context: FileContext, table: EditableDictionary) -> None:
    """Delete from its bucket each line whose file has changed, and leave it free for a new one."""
    buckets = BucketFreshness(context.files)
    stale = [
        line
        for line in table.lines
        if line.bucket
        and not line.deleted
        and buckets.is_stale(table.file.beside(line.bucket), table.file.beside(line.file), line.alias)
    ]
    table.remove(stale)
    table.lines += [line._replace(bucket="") for line in stale]


def _fits_bucket(line: Line) -> bool:
    """Say whether a line can go into a bucket.

    A bucket's rows are told apart by their alias alone. So a line whose rows must be filtered by tag stays outside.
    """
    return not line.deleted and bool(line.alias) and len(line.tags) <= 1


def _groups(lines: Sequence[Line], size: int) -> list[list[Line]]:
    """Split lines, in their order, into groups of at most `size`.

    Lines that share an alias go to different groups, so that each can be deleted from its bucket alone.
    """
    groups: list[list[Line]] = []
    after: dict[str, int] = {}
    first_open = 0
    for line in lines:
        at = max(first_open, after.get(line.alias, 0))
        while at < len(groups) and len(groups[at]) == size:
            if at == first_open:
                first_open += 1
            at += 1
        if at == len(groups):
            groups.append([])
        groups[at].append(line)
        after[line.alias] = at + 1
    return groups


def _to_dissolve(table: EditableDictionary, live: Counter[str], size: int, packing: Packing) -> set[str]:
    small = sorted((bucket for bucket in live if live[bucket] < size), key=live.__getitem__)
    if packing is not Packing.CONSOLIDATE:
        return set(small) if packing is Packing.FULL_PACKING else set()
    loose = sum(_fits_bucket(line) and not line.bucket for line in table.lines)
    needed = (loose + sum(live[bucket] for bucket in small)) // size * size - loose
    dissolved = set()
    for bucket in small:
        if needed > 0:
            dissolved.add(bucket)
            needed -= live[bucket]
    return dissolved


def _write(context: FileContext, table: EditableDictionary, lines: Sequence[Line], bucket: str) -> None:
    members = [Member(table.file.beside(line.file), line.alias) for line in lines]
    file = table.file.beside(bucket)
    # They are taken first, so that a file which changes while it is being read does not pass for unchanged.
    sources = [fingerprint(context.files, file, member.file, member.alias or "") or "" for member in members]
    request = WriteRequest(properties=((SOURCES_KEY, ",".join(sources)),))
    with context.scope(in_threads=True):
        stream = read_merged(
            context, members, SourceSelection(None, table.properties.get("SOURCE_COLUMN", "PN")), ReadRequest(True)
        )
        write_table(context, stream.in_order(), *file, request)


def drop_buckets(table: EditableDictionary, buckets: set[str]) -> None:
    """Take these buckets off their lines, and forget the deleted lines that were kept only for their sake."""
    kept = [line for line in table.lines if not (line.deleted and line.bucket in buckets)]
    table.lines = [line._replace(bucket="") if line.bucket in buckets else line for line in kept]


def remove_old_files(table: EditableDictionary, buckets: Sequence[str]) -> None:
    """Remove the files of those buckets that are over a day old, once the dictionary is saved without them.

    A file that a line names as its own data is never removed.
    """
    data = {os.path.realpath(table.file.beside(line.file).path) for line in table.lines}
    for path in (table.file.beside(bucket).path for bucket in buckets):
        with suppress(OSError):
            if os.path.realpath(path) not in data and 1000 * os.path.getmtime(path) < now() - GRACE_MILLISECONDS:
                os.remove(path)
                os.remove(path + ".meta")
