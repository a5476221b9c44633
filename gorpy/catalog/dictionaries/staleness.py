"""Notice the files of a dictionary that have changed since it recorded their rows in a bucket, or their range."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Sequence

from gorpy.catalog.dictionaries.entries import DictionaryEntry
from gorpy.catalog.links import follow_links
from gorpy.catalog.named_file import NamedFile
from gorpy.formats.base.properties import meta_lines, properties
from gorpy.storage.files import Files
from gorpy.storage.paths import FileStatus, is_url

SOURCES_KEY = "SOURCES"  # in a bucket's .meta: the fingerprints of the files that it was made from
# Files that are copied or unpacked together get their times in any order, but at about the same moment.
SLACK_NANOSECONDS = 500_000_000


def fingerprint(files: Files, bucket: NamedFile, file: NamedFile, alias: str, when: int | None = None) -> str | None:
    """Hash an entry's alias, and its file's path, size and modification time. Returns None if there is no file."""
    from hashlib import sha256

    status = _status(files, file, when)
    if status is None:
        return None
    path = os.path.relpath(file.path, bucket.path)  # which stays the same when the project is moved
    return sha256(ascii((alias, path, status.size, status.modified)).encode()).hexdigest()[:12]


def is_newer(files: Files, file: NamedFile, than: NamedFile, when: int | None = None) -> bool:
    """Say whether a file was modified after another."""
    status, other = _status(files, file, when), _status(files, than, when)
    return bool(status and other and status.modified > other.modified + SLACK_NANOSECONDS)


class BucketFreshness:
    """A check that buckets still hold the rows of their entries' files, as those were at the time `when`."""

    def __init__(self, files: Files, when: int | None = None) -> None:
        self._files, self._when = files, when
        self._sources: dict[NamedFile, set[str]] = {}

    def is_stale(self, bucket: NamedFile, file: NamedFile, alias: str) -> bool:
        """Say whether a file has changed since its bucket was made. One that is gone lives on in its bucket."""
        if is_url(bucket.path):
            return False
        if bucket not in self._sources:
            listed = properties(meta_lines(self._files, *bucket)).get(SOURCES_KEY, "")
            self._sources[bucket] = set(filter(None, listed.split(",")))
        if not self._sources[bucket]:  # it does not say what it was made from, as GORpipe's do not
            return is_newer(self._files, file, bucket, self._when)
        found = fingerprint(self._files, bucket, file, alias, self._when)
        return found is not None and found not in self._sources[bucket]


def without_stale_buckets(
    files: Files, entries: Sequence[DictionaryEntry], tags: Collection[str] | None, when: int | None
) -> Iterator[DictionaryEntry]:
    """Pass on the entries, but take each wanted one whose file has changed out of its bucket, as the manager would."""
    buckets = BucketFreshness(files, when)
    for entry in entries:
        is_wanted = not entry.deleted and (tags is None or any(tag in tags for tag in entry.tags))
        if entry.bucket and is_wanted and buckets.is_stale(entry.bucket, entry.file, entry.alias or ""):
            yield entry._replace(deleted=True)
            yield entry._replace(bucket=None)
        else:
            yield entry


def _status(files: Files, file: NamedFile, when: int | None) -> FileStatus | None:
    """Return the status of a local file, following links, or None if it is missing or remote.

    A remote object's time is that of its upload, which tells nothing, and each look would cost a request.
    """
    if is_url(file.path):
        return None
    path = follow_links(files, *file, when)[1]
    return None if is_url(path) else files.find(path)
