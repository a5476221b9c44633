"""Change several files of a folder together, where the folder is read as one table.

A writer drafts its files in a hidden folder inside it, and then moves them into place while it holds the folder's
lock. Readers hold that lock in common while they open the files, so none of them sees a mixture of two writes.
An object store has neither locks nor renames: there each file is written in its place.
"""

from __future__ import annotations

import fcntl
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial

from gorpy.errors import DataError, ResourceError
from gorpy.stopping import cleaned_up, uninterrupted
from gorpy.storage.output import check_meta_is_ours, copy_permissions, remove, writing_to
from gorpy.storage.paths import is_url
from gorpy.storage.side_files import GENERATED, outdated_side_files

DRAFT_NAME = r"\.draft-([0-9a-f]{8})\.tmp"
LEASE_NAME = ".lease"  # in a draft. Its writer holds a lock on it, which goes with the process
INCOMPLETE_NAME = ".incomplete"  # stands in the folder while its files are being moved


class FolderDraft:
    """One writer's new files for a folder. They are named by their paths within it."""

    def __init__(self, name: str, path: str) -> None:
        self.name, self.path = name.rstrip("/"), path.rstrip("/")
        self.id = os.urandom(4).hex()
        self.staging = self.path if is_url(path) else f"{self.path}/.draft-{self.id}.tmp"

    def turn(self) -> AbstractContextManager[None]:
        """Lock the folder, which keeps its readers and its other writers waiting within the block."""
        return _folder_lock(self.path)

    def publish(self, names: Sequence[str], outdated: Sequence[str] = ()) -> None:
        """Put these drafted files in their places, with their side files, and remove the outdated ones."""
        with writing_to(self.name):
            if is_url(self.path):
                self.remove(outdated)
                return
            for name in names:
                if os.path.exists(f"{self.staging}/{name}.meta"):
                    check_meta_is_ours(f"{self.name}/{name}", f"{self.path}/{name}")
            uninterrupted(partial(self._move, names, outdated))

    def remove(self, names: Sequence[str]) -> None:
        """Remove files of the folder, their side files, and the folders that this leaves empty."""
        for name in names:
            for path in [f"{self.path}/{name}", *outdated_side_files(f"{self.path}/{name}")]:
                remove(path)
            while (name := os.path.dirname(name)) and not is_url(self.path):
                with suppress(OSError):
                    os.rmdir(f"{self.path}/{name}")

    def active_writers(self) -> set[str]:
        """Give the ids of the drafts that are still being written, and remove those of writers that were killed."""
        living = set()
        for name in os.listdir(self.path):
            if found := re.fullmatch(DRAFT_NAME, name):
                if _is_leased(f"{self.path}/{name}"):
                    living.add(found[1])
                else:
                    _remove_tree(f"{self.path}/{name}")
        return living

    def _move(self, names: Sequence[str], outdated: Sequence[str]) -> None:
        marker = f"{self.path}/{INCOMPLETE_NAME}"
        if len(names) + len(outdated) > 1:
            open(marker, "w").close()
        for name in names:
            draft, target = f"{self.staging}/{name}", f"{self.path}/{name}"
            os.makedirs(os.path.dirname(target), exist_ok=True)
            for old in outdated_side_files(target):
                remove(old)
            for ending in ["", *GENERATED]:
                if os.path.exists(draft + ending):
                    copy_permissions(target, draft + ending)
                    os.replace(draft + ending, target + ending)
        self.remove(outdated)
        remove(marker)


@contextmanager
def folder_draft(name: str, path: str) -> Iterator[FolderDraft]:
    """Start a draft. Whatever has not been published is removed at the end, and so is a new folder that stays empty."""
    draft = FolderDraft(name, path)
    if is_url(path):
        yield draft
        return
    if os.path.exists(path) and not os.path.isdir(path):
        raise ResourceError(f"Cannot write the folder {name}: there is a file of that name.", "Remove it first.")
    with ExitStack() as stack:
        if not os.path.exists(path):
            stack.enter_context(cleaned_up(partial(os.rmdir, path)))
        stack.enter_context(cleaned_up(partial(_remove_tree, draft.staging)))
        with writing_to(name):
            os.makedirs(path, exist_ok=True)
            with draft.turn():  # or another writer could take the draft for a killed one's
                draft.active_writers()
                os.makedirs(draft.staging)
                lease = stack.enter_context(open(f"{draft.staging}/{LEASE_NAME}", "x"))
                with suppress(OSError):  # the file system has no locks
                    fcntl.flock(lease, fcntl.LOCK_EX)
        yield draft


@contextmanager
def reading_folder(name: str, path: str) -> Iterator[None]:
    """Keep writers from changing a folder while its files are being opened."""
    with _folder_lock(path, shared=True):
        if not is_url(path) and os.path.exists(f"{path}/{INCOMPLETE_NAME}"):
            problem = f"{name} is incomplete: a WRITE was cut off while it changed the folder's files."
            raise DataError(problem, "Run that WRITE again.")
        yield


@contextmanager
def _folder_lock(path: str, shared: bool = False) -> Iterator[None]:
    """Hold a folder for the moment that some renames take. This leaves no lock file behind.

    Where a file system or a store cannot lock a folder, the work goes ahead without.
    """
    with ExitStack() as stack:
        with suppress(OSError):
            folder = os.open(path, os.O_RDONLY)
            stack.callback(os.close, folder)
            fcntl.flock(folder, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield


def _remove_tree(path: str) -> None:
    import shutil  # which a reader of the folder should not wait for

    shutil.rmtree(path, ignore_errors=True)


def _is_leased(staging: str) -> bool:
    try:
        with open(f"{staging}/{LEASE_NAME}") as lease:
            fcntl.flock(lease, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except OSError:  # it is locked, or there is no telling
        return True
    return False
