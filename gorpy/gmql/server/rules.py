"""What a server allows, and how it says no."""

from __future__ import annotations

import re
from typing import NamedTuple

from gorpy.errors import GorError, excerpt

QUERY_BYTES = 1 << 20
JSON_BYTES = 64 << 10
SIDE_FILE_BYTES = 16 << 20  # of a schema or a sample's metadata
UPLOADED_FILES = 100_000
NAME_BYTES = 200
JOBS_A_USER = 50  # waiting or running
SAVED_QUERIES = 1000
FAILED_LOGINS, FAILED_LOGIN_SECONDS = 10, 15 * 60
PUBLIC = "public"


class Options(NamedTuple):
    root: str
    allows_guests: bool = False
    allows_registration: bool = False
    token_hours: float = 24
    upload_bytes: int = 10 << 30
    jobs: int = 2  # that run at a time
    workers: int = 0  # of each job
    cluster: str | None = None


class Refusal(GorError):
    def __init__(self, code: int, problem: str, cure: str = "") -> None:
        super().__init__(problem, cure)
        self.code = code


def checked_name(name: str, what: str) -> str:
    """A name stands in URLs, and becomes a folder's or a file's on the machine that downloads it."""
    if not name.isprintable() or not 0 < len(name.encode()) <= NAME_BYTES or re.search(rf"[/\\]|^\.|^{PUBLIC}\.", name):
        cure = f"A name has up to {NAME_BYTES} bytes and no slash, and starts with neither a dot nor '{PUBLIC}.'."
        raise Refusal(400, f"'{excerpt(name, 60)}' cannot be the name of {what}.", cure)
    return name
