"""Put a new dataset in its place: whole or not at all, and without removing a file of the user's."""

from __future__ import annotations

import fcntl
import os
import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from gorpy.errors import ResourceError
from gorpy.formats.gdm.folder import SCHEMA, holds_regions, is_metadata, is_schema
from gorpy.stopping import cleaned_up, uninterrupted

WRITTEN_NAME = rf"S_\d{{5,}}\.(gdm|gtf)(\.meta)?|{re.escape(SCHEMA)}"
ANOTHER_NAME = "Choose another name, or move it away."


@contextmanager
def draft_for(name: str, path: str) -> Iterator[str]:
    """Yield an empty folder that takes the place of `path`/files on success.

    An older dataset there is replaced. Files beside its samples, such as the user's notes, are kept.
    """
    target = os.path.realpath(f"{path}/files")
    draft = f"{os.path.dirname(target)}/.files.{os.urandom(6).hex()}.tmp"
    is_new = not os.path.lexists(path)

    def discard() -> None:
        with suppress(OSError):
            os.rename(draft, draft + ".gone")  # so that a task which is still running can add no file to it
        shutil.rmtree(draft + ".gone", ignore_errors=True)
        shutil.rmtree(draft, ignore_errors=True)
        if is_new:
            os.rmdir(path)  # which works only if nothing has been put in it

    try:
        with cleaned_up(discard):
            os.makedirs(draft)
            yield draft
            with _one_writer(os.path.dirname(target)):
                uninterrupted(partial(_swap, draft, target, kept_entries(name, path, os.listdir(draft))))
    except OSError as error:
        raise ResourceError(f"Cannot write {name}: {error.strerror}.") from error


def kept_entries(name: str, path: str, new_entries: Collection[str] = ()) -> list[str]:
    """List the user's files that must outlast the dataset at this path. Fail if they rule out writing one there."""
    if not os.path.isdir(f"{path}/files"):
        if os.path.lexists(f"{path}/files"):
            raise ResourceError(f"{name}/files is there already, and is not a dataset.", ANOTHER_NAME)
        entries = os.listdir(path) if os.path.isdir(path) else []
        if any(map(is_schema, entries)):
            raise ResourceError(f"{name} is a dataset already, which {name}/files would hide.", ANOTHER_NAME)
        return []
    entries = os.listdir(f"{path}/files")
    visible = [entry for entry in entries if not entry.startswith(".")]
    if visible and not any(map(is_schema, visible)):
        raise ResourceError(f"{name}/files is there already, and is not a dataset.", ANOTHER_NAME)
    kept = [entry for entry in entries if entry not in new_entries and not re.fullmatch(WRITTEN_NAME, entry)]
    for entry in sorted({*kept} & {*visible}):
        own = f"{name}/files/{entry}"
        if is_schema(entry) or is_metadata(entry) or holds_regions(own, f"{path}/files/{entry}"):
            raise ResourceError(f"{name} is a dataset that gorpy did not write: it has {own}.", ANOTHER_NAME)
    return kept


@contextmanager
def _one_writer(folder: str) -> Iterator[None]:
    """Make other writers wait. The folder itself is locked, so that no lock file stays in the dataset."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        # NFS cannot lock a folder. There, of two writers at one moment, the second fails in its rename.
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _swap(draft: str, target: str, kept: list[str]) -> None:
    """Put the draft in the place of the target, whose `kept` entries move over to it."""
    old = draft.removesuffix(".tmp") + ".old"
    with suppress(FileNotFoundError):
        os.rename(target, old)
    try:
        os.rename(draft, target)
    except OSError:
        with suppress(OSError):
            os.rename(old, target)
        raise
    for entry in kept:
        os.rename(f"{old}/{entry}", f"{target}/{entry}")
    shutil.rmtree(old, ignore_errors=True)
