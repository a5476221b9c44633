"""The server's limits and options, and the error by which it refuses a request."""

from __future__ import annotations

import re
from typing import NamedTuple

from gorpy.errors import GorError, excerpt

MAX_QUERY_BYTES = 1 << 20
MAX_JSON_BYTES = 64 << 10
MAX_SIDE_FILE_BYTES = 16 << 20  # of a schema or a sample's metadata
MAX_UPLOADED_FILES = 100_000
MAX_NAME_BYTES = 200
MAX_JOBS_PER_USER = 50  # waiting or running
MAX_SAVED_QUERIES = 1000
MAX_FAILED_LOGINS, FAILED_LOGIN_SECONDS = 10, 15 * 60
PUBLIC = "public"


class Options(NamedTuple):
    """The settings that a server is started with."""

    root: str
    allows_guests: bool = False
    allows_registration: bool = False
    token_hours: float = 24
    upload_bytes: int = 10 << 30
    jobs: int = 2  # that run at a time
    workers: int = 0  # of each job
    cluster: str | None = None


class Refusal(GorError):
    """An error that the server answers with the HTTP status `code`."""

    def __init__(self, code: int, problem: str, cure: str = "") -> None:
        super().__init__(problem, cure)
        self.code = code


def checked_name(name: str, what: str) -> str:
    """Return a name that a user gave, or refuse it if it is unsafe. `what`, such as "a dataset", is for the message.

    A name stands in URLs, and becomes a folder's or a file's on the machine that downloads it.
    """
    if (
        not name.isprintable()
        or not 0 < len(name.encode()) <= MAX_NAME_BYTES
        or re.search(rf"[/\\]|^\.|^{PUBLIC}\.", name)
    ):
        cure = f"A name has up to {MAX_NAME_BYTES} bytes and no slash, and starts with neither a dot nor '{PUBLIC}.'."
        raise Refusal(400, f"'{excerpt(name, 60)}' cannot be the name of {what}.", cure)
    return name
