"""What a lake needs of a local folder or of S3, beyond the core's storage."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress

from gorpy.errors import ResourceError
from gorpy.storage import output, remote
from gorpy.storage.files import names_in, reading
from gorpy.storage.paths import is_url

ATTEMPTS = 200


def is_within(path: str, folder: str) -> bool:
    path, folder = (each if is_url(each) else os.path.realpath(each) for each in (path, folder))
    return f"{path}/".startswith(f"{folder}/")


def entries_of(folder: str) -> list[str]:
    """None, if it is missing."""
    with reading(folder, folder), suppress(FileNotFoundError, NotADirectoryError):
        return [name for name in names_in(folder) if name and not name.startswith((".", "_"))]
    return []


def files_under(folder: str) -> dict[str, int]:
    """The sizes of the data files, by their paths within it. Hive skips empty ones, and names with . or _."""
    sizes = {}
    with reading(folder, folder):
        if is_url(folder):
            with suppress(FileNotFoundError), remote.system_of(folder) as system:
                found = system.find(folder, detail=True)
                sizes = {f"s3://{key}"[len(folder) + 1 :]: each["size"] for key, each in found.items()}
        else:
            for inner, folders, names in os.walk(folder, onerror=_unless_missing, followlinks=True):
                folders[:] = [name for name in folders if not name.startswith((".", "_"))]
                for path in (os.path.join(inner, name) for name in names):
                    with suppress(FileNotFoundError):
                        sizes[path[len(folder) + 1 :]] = os.path.getsize(path)
    return {path: sizes[path] for path in sorted(sizes) if path and sizes[path] and not _is_hidden(path)}


def _unless_missing(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error


def _is_hidden(path: str) -> bool:
    return any(name.startswith((".", "_")) for name in path.split("/"))


def read(path: str) -> bytes | None:
    with reading(path, path), suppress(FileNotFoundError):
        if is_url(path):
            with remote.system_of(path) as system:
                return bytes(system.cat_file(path))
        with open(path, "rb") as file:
            return file.read()
    return None


def write(path: str, content: bytes) -> None:
    with output.new_file(path, path) as file:
        file.write(content)


def update(path: str, change: Callable[[bytes | None], bytes]) -> None:
    """Replace a small file by a function of its content, with no other change between. That may be called again."""
    if not is_url(path):
        with output.locked(path, path):
            write(path, change(read(path)))
        return
    for _ in range(ATTEMPTS):
        condition = {"mode": "create"}
        with reading(path, path), suppress(FileNotFoundError), remote.system_of(path) as system:
            condition = {"IfMatch": system.info(path)["ETag"]}  # before the content, so that it is never the newer
        content = change(read(path))
        try:
            with remote.system_of(path) as system:
                if _is_put(lambda: system.pipe_file(path, content, **condition)):  # noqa: B023
                    return
        except OSError as error:
            raise ResourceError(f"Cannot write {path}: {error.strerror}.") from error
    raise ResourceError(f"Too many others are changing {path}.", "Try again.")


def _is_put(put: Callable[[], object]) -> bool:
    """False if its condition failed."""
    try:
        put()
    except OSError as error:
        code = getattr(error.__cause__, "response", {}).get("Error", {}).get("Code")
        if isinstance(error, FileExistsError) or code in ("PreconditionFailed", "ConditionalRequestConflict"):
            return False
        raise
    return True


def move(draft: str, path: str) -> None:
    """`draft` is local, and on the same file system if the path is."""
    try:
        if is_url(path):
            remote.upload(draft, path)
        else:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            output.sync(draft)
            os.rename(draft, path)
    except OSError as error:
        raise ResourceError(f"Cannot write {path}: {error.strerror}.") from error


def remove(folder: str, paths: list[str]) -> None:
    """And the folders within it that are left empty."""
    try:
        for path in paths:
            output.remove(f"{folder}/{path}")
            with suppress(OSError):
                while path and not is_url(folder):
                    os.rmdir(f"{folder}/{(path := os.path.dirname(path))}")
    except OSError as error:
        raise ResourceError(f"Cannot remove the files of {folder}: {error.strerror}.") from error
