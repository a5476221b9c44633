"""The lake's catalogue: a small JSON file for each declared schema, table and view, under the folder _catalog.

A table's rows are the files in its folder, but for those that its entry hides. Files are hidden before they are moved
in, and before they are removed. So one change of one entry shows or withdraws them all.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from gorpy.errors import DataError, ParsingError, ResourceError, excerpt, suggestion
from gorpy.lake import store
from gorpy.storage.paths import is_url, joined, site_of

VERSION = 1
ZONES = ("landing", "master", "project")
FORMATS = ("JSON", "ORC", "PARQUET")
NAME = r"[a-z0-9][a-z0-9_-]{0,199}"

Columns = dict[str, str]  # Presto's types, by names in lower case


class Name(NamedTuple):
    """The name of a schema, or of a table or a view together with its schema."""

    schema: str
    table: str = ""  # empty for the schema itself

    def __str__(self) -> str:
        return ".".join(filter(None, self))

    @staticmethod
    def of(*parts: str) -> Name:
        """Make a name from its parts, in lower case, and refuse a part that is not a valid name."""
        for part in parts:
            if not re.fullmatch(NAME, part.lower()):
                cure = "A name starts with a letter or a digit, and goes on with those, _ or -."
                raise ParsingError(f"'{excerpt(part)}' cannot be the name of a schema, a table or a view.", cure)
        return Name(*(part.lower() for part in parts))


class CatalogTable(NamedTuple):
    """The definition of a table: where its files are, their format, and its columns.

    Dropping removes the files only of a table that was created or loaded. One that was found, as a folder of files that
    nobody declared, has no entry in the catalogue.
    """

    origin: Literal["created", "loaded", "external", "found"]
    location: str  # relative, if it lies under the lake's root
    format: str
    columns: Columns
    partitioned_by: list[str]  # the last columns
    stored_names: dict[str, str]  # of the columns that its ORC or Parquet files call otherwise

    @property
    def data_columns(self) -> Columns:
        """The columns that the files hold, which are all but the partition keys."""
        return {name: kind for name, kind in self.columns.items() if name not in self.partitioned_by}


class View(NamedTuple):
    """The definition of a view: its SQL, and the schema in which its unqualified names are looked up."""

    query: str
    default_schema: str


class LakeSchema(NamedTuple):
    """The definition of a lake's schema, which is the folder where its tables lie by default."""

    location: str


Definition = CatalogTable | View | LakeSchema
KINDS: dict[str, Any] = {"table": CatalogTable, "view": View, "schema": LakeSchema}
KIND_NAMES = {kind: name for name, kind in KINDS.items()}


class CatalogEntry(NamedTuple):
    """The catalogue's record for one name: its definition, if it has one, and the files that do not count."""

    definition: Definition | None = None
    hidden: tuple[str, ...] = ()  # the paths of files, or what the names of one writer's files start with
    is_dropped: bool = False  # the files that are left are not to be found as a table
    revision: str = ""


class Catalog:
    """The definitions of one lake's schemas, tables and views, and the folders and files that they stand for.

    `sites` are the buckets that may be reached beside the root's; None allows all.
    """

    def __init__(self, root: str, sites: set[str] | None) -> None:
        self.root, self._sites = root, sites

    def entry(self, name: Name) -> CatalogEntry:
        """Read a name's entry. It is empty if the name was never declared."""
        return _decoded(self._path(name), store.read(self._path(name)))

    def update(self, name: Name, change: Callable[[CatalogEntry], CatalogEntry]) -> None:
        """Replace a name's entry by a function of it, atomically. On S3, `change` may be called more than once."""
        store.update(self._path(name), lambda content: _encoded(change(_decoded(self._path(name), content))))

    def _path(self, name: Name) -> str:
        stem = f"tables/{name.schema}/{name.table}" if name.table else f"schemas/{name}"
        return f"{self.root}/_catalog/{stem}.json"

    def schemas(self) -> dict[str, str]:
        """Return the location of each schema, built in or declared, in the order of their names."""
        entries = {name: self.entry(Name(name)).definition for name in self._declared("schemas")}
        further = {name: each.location for name, each in entries.items() if isinstance(each, LakeSchema)}
        return dict(sorted((further | {zone: f"{zone}_zone" for zone in ZONES}).items()))

    def schema_location(self, schema: str) -> str:
        """Return the location of a schema, and fail if there is no such schema."""
        found = LakeSchema(f"{schema}_zone") if schema in ZONES else self.entry(Name(schema)).definition
        if not isinstance(found, LakeSchema):
            known = self.schemas()
            raise ParsingError(
                f"There is no schema {schema}.", f"{suggestion(schema, known)}There are: {', '.join(known)}"
            )
        return found.location

    def default_location(self, name: Name) -> str:
        """Return a table's default location: the folder of its name within its schema's."""
        return f"{self.schema_location(name.schema)}/{name.table}"

    def names(self, schema: str) -> list[Name]:
        """List the names in a schema that may be tables or views: those with an entry, and those in its folder."""
        folders = (
            each for each in store.entries_of(self.folder(self.schema_location(schema))) if re.fullmatch(NAME, each)
        )
        return [Name(schema, each) for each in sorted({*self._declared(f"tables/{schema}"), *folders})]

    def _declared(self, folder: str) -> list[str]:
        return [each[:-5] for each in store.entries_of(f"{self.root}/_catalog/{folder}") if each.endswith(".json")]

    def location(self, typed: str) -> str:
        """Check a location that a user typed, and return it as it is stored.

        One under the lake's root is stored as a relative path, so that the lake can be moved.
        """
        path = re.sub(r"^s3[an]://", "s3://", re.sub(r"^file:(//)?", "", typed))
        if "://" in path and not path.startswith("s3://"):
            raise ParsingError(f"The location {excerpt(typed)} is neither a folder nor on S3.")
        if is_url(self.root) and path.startswith("/"):
            raise ParsingError(f"A lake on S3 cannot have a table in the local folder {excerpt(path)}.")
        if is_url(path) or is_url(self.root):
            path = joined(self.root, path).rstrip("/")
        else:
            path = os.path.normpath(joined(self.root, path))
        if store.is_within(self.root, path):
            raise ParsingError(f"The location {excerpt(typed)} holds the whole lake.", "Name a folder of its own.")
        return path.removeprefix(self.root + "/")

    def folder(self, location: str) -> str:
        """Return the full path or URL of a stored location, and refuse a bucket that may not be reached."""
        path = joined(self.root, location)
        if is_url(path) and self._sites is not None and site_of(path) not in {*self._sites, site_of(self.root)}:
            cure = "If you trust the lake that declares it, give --allow-remote."
            raise ResourceError(f"{site_of(path)} is not the lake's own bucket, so {path} is not read.", cure)
        return path

    def files(self, location: str, entry: CatalogEntry) -> store.Files:
        """List the data files at a location, but for those that the entry hides."""
        hidden, found = set(entry.hidden), store.files_under(self.folder(location))
        return {path: file for path, file in found.items() if not {path, writer_of(path)} & hidden}

    def is_master(self, location: str) -> bool:
        """Say whether a location lies within the master zone's folder, or contains it."""
        folder, master = self.folder(location), self.folder(self.schema_location("master"))
        return store.is_within(folder, master) or store.is_within(master, folder)


def writer_of(path: str) -> str:
    """Return the id of the writer that made a data file, which is the start of the file's name."""
    return os.path.basename(path).partition("-")[0]


def _encoded(entry: CatalogEntry) -> bytes:
    definition = entry.definition
    fields = {"version": VERSION, **entry._asdict(), "revision": os.urandom(8).hex()}
    fields["definition"] = definition and {"kind": KIND_NAMES[type(definition)], **definition._asdict()}
    return json.dumps(fields, indent=1).encode()


def _decoded(path: str, content: bytes | None) -> CatalogEntry:
    if content is None:
        return CatalogEntry()
    try:
        fields = json.loads(content)
        if fields.pop("version") > VERSION:
            raise DataError(f"{path} was written by a later gorpy.", "Upgrade gorpy.")
        found = fields.pop("definition")
        return CatalogEntry(found and KINDS[found.pop("kind")](**found), tuple(fields.pop("hidden")), **fields)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        cure = "Remove that file, and declare the table again. Its rows are not lost."
        raise DataError(f"The catalogue's entry {path} is damaged: {error}.", cure) from error
