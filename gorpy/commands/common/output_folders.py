"""Write several files into a folder that is read as one table, so that it never holds the rows of two runs."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from gorpy.catalog.dictionaries.folder import FolderListing, publish_listing
from gorpy.catalog.named_file import NamedFile
from gorpy.errors import ResourceError
from gorpy.formats.base.context import FileContext
from gorpy.formats.base.endings import ending
from gorpy.formats.base.write_request import WriteRequest
from gorpy.formats.parquet.folders import is_hidden, part_names
from gorpy.storage.files import Files
from gorpy.storage.folder_draft import DRAFT_NAME, FolderDraft, folder_draft
from gorpy.storage.paths import absolute, is_url

# The names that WRITE gives files when the user gives none. Only those are ever removed.
GENERATED_NAME = r"(gorpy-[0-9a-f]+|part-[0-9a-f]{16}|[0-9a-f]{24})\.\w+"


class Destination(NamedTuple):
    """A folder that a WRITE fills: all of `root`, or only the folder `scope` within it, such as one partition."""

    root: NamedFile
    scope: str = ""
    is_unnamed: bool = False  # the user gave the files no name

    @property
    def is_table(self) -> bool:
        """True if the folder is read as one table: a .gord or .parquet folder."""
        return ending(self.root.path) in (".gord", ".parquet")


def generated_name(folder: str, is_genomic: bool, appends: bool) -> str:
    """Name a file of `WRITE -d folder`. Unless it is to be added, the name is the same in every run."""
    kind = ending(folder)
    if kind in ("", ".gord"):
        kind = ".gorz" if is_genomic else ".nor"
    return f"gorpy-{os.urandom(8).hex() if appends else 0}{kind}"


def enclosing_table(file: NamedFile) -> NamedFile | None:
    """Find the .gord or .parquet folder that a file lies in, at any depth. A draft's files lie in none."""
    name, path = file
    while (name := os.path.dirname(name)).strip("/."):
        path = os.path.dirname(path)
        if re.fullmatch(DRAFT_NAME, os.path.basename(name)):
            return None
        if ending(name) in (".gord", ".parquet"):
            return NamedFile(name, path)
    return None


def fixed_scope(root: NamedFile, targets: Sequence[NamedFile]) -> str:
    """Find the deepest folder within the root that holds all these files, whatever their placeholders become."""
    folders = [os.path.dirname(re.split(r"[#$]\{", inner_name(root, target))[0]) for target in targets]
    return os.path.commonpath(folders) if ending(root.path) == ".parquet" else ""


def inner_name(root: NamedFile, file: NamedFile) -> str:
    """Give a file's path within a folder."""
    return os.path.normpath(file.path[len(root.path) :].lstrip("/"))


class DraftedFiles:
    """The files that a WRITE is drafting for a folder."""

    def __init__(self, root: NamedFile, draft: FolderDraft) -> None:
        self._root, self._staging = root, draft.staging
        self.names: list[str] = []

    def draft_of(self, file: NamedFile) -> NamedFile:
        """Say where to write a file of the folder."""
        return NamedFile(file.name, f"{self._staging}/{inner_name(self._root, file)}")

    def add(self, *paths: str) -> None:
        """Take note of files that have been written, if they are this draft's."""
        for path in map(absolute, paths):
            if (name := path.removeprefix(absolute(self._staging) + "/")) != path:
                self.names.append(name)


@contextmanager
def draft_folder_files(
    context: FileContext, destination: Destination, columns: Sequence[str], request: WriteRequest
) -> Iterator[DraftedFiles]:
    """Give a draft of the folder's new files. They take their places together when the block ends."""
    root, files, appends = destination.root, context.files, request.appends
    with folder_draft(*root) as draft:
        yield (drafted := DraftedFiles(root, draft))
        new = {name: NamedFile(root.within(name).name, f"{draft.staging}/{name}") for name in drafted.names}
        if ending(root.path) == ".parquet":
            _check_visible(root, drafted.names)
            _unify(context, destination, new, request)
        files.forget_within(draft.staging)
        if appends:
            files.mark_unrepeatable()
        with draft.turn():
            listing = FolderListing(files.untracked(), root) if ending(root.path) == ".gord" else None
            old = set(listing.parts if listing else _old_files(files.untracked(), destination, drafted.names))
            if appends and not is_url(root.path) and (taken := sorted(old & new.keys())):
                problem = f"Cannot add to {root.name}: its rows in {taken[0]} would be replaced."
                raise ResourceError(problem, "Give the new files other names, or let WRITE -d name them.")
            outdated = [] if appends else sorted(old - new.keys())
            _check_removable(destination, outdated)
            if listing:
                listing.start_anew(columns, appends)
                for name, file in new.items():
                    listing.add(name, file)
                listing.draft(draft)
                publish_listing(files, draft, listing, drafted.names, outdated)
                return
            draft.publish(drafted.names, outdated)
    for name in drafted.names:
        files.record_write(root.within(name).path)


def _unify(context: FileContext, destination: Destination, new: dict[str, NamedFile], request: WriteRequest) -> None:
    """Make a Parquet folder's new parts agree with each other, and with the parts that stay."""
    from gorpy.formats.parquet.unifying import unify_types

    root, scope, _ = destination
    noted, context.files = context.files, context.files.untracked()  # none of these is an input of the query
    try:
        keeps_some = (request.appends or scope) and context.files.is_folder(root.path)
        names = part_names(context.files, *root) if keeps_some else []
        kept = [name for name in names if request.appends or not name.startswith(scope + "/")]
        own = WriteRequest(level=request.level, md5=request.md5)
        unify_types(context, list(new.values()), [root.within(name) for name in kept if name not in new], own)
    finally:
        context.files = noted


def _old_files(files: Files, destination: Destination, new: Sequence[str]) -> list[str]:
    """List the files that would be read together with the new ones."""
    root, scope, _ = destination
    if not files.is_folder((folder := root.within(scope) if scope else root).path):
        return []
    if destination.is_table:
        return [os.path.join(scope, name) for name in part_names(files, folder.name, folder.path.rstrip("/"))]
    # In any other folder, only what an earlier WRITE -d left in the same places.
    columns = {name.partition("=")[0] + "=" for name in new if "/" in name}
    inner = [name for name in files.names(*root) if name.startswith(tuple(columns))] if columns else [""]
    names = (
        os.path.join(each, name)
        for each in inner
        if files.is_folder(root.within(each).path)
        for name in files.names(*root.within(each))
    )
    kinds = {ending(name) for name in new}
    return [name for name in names if re.fullmatch(GENERATED_NAME, os.path.basename(name)) and ending(name) in kinds]


def _check_removable(destination: Destination, outdated: Sequence[str]) -> None:
    for name in outdated:
        if not (destination.is_unnamed and re.fullmatch(GENERATED_NAME, os.path.basename(name))):
            raise ResourceError(
                f"{destination.root.name} also holds {name}, which would be read together with the new rows.",
                "To replace the table, remove the folder first. To add to it, give -append.",
            )


def _check_visible(root: NamedFile, names: Sequence[str]) -> None:
    for name in names:
        if ending(name) != ".parquet" or any(map(is_hidden, name.split("/"))):
            problem = f"{name} would not be read as a part of {root.name}."
            raise ResourceError(problem, "A part's name must end in .parquet, and start with neither _ nor a dot.")
