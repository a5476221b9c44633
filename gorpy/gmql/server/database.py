"""The server's SQLite file. What it does not list does not exist, whatever lies in the folders."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from threading import RLock
from typing import Any

from gorpy.errors import ResourceError

STORAGE_ERRORS = (OSError, sqlite3.OperationalError)  # such as a full disk, which is no fault of the program
VERSION = 1
TABLES = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS users (
        name TEXT PRIMARY KEY COLLATE NOCASE, full_name TEXT NOT NULL, email TEXT NOT NULL,
        password_hash TEXT);  -- a guest has none
    CREATE TABLE IF NOT EXISTS tokens (
        hash TEXT PRIMARY KEY, owner TEXT NOT NULL REFERENCES users ON DELETE CASCADE, expires REAL NOT NULL);
    CREATE TABLE IF NOT EXISTS failed_logins (name TEXT NOT NULL COLLATE NOCASE, moment REAL NOT NULL);
    CREATE TABLE IF NOT EXISTS datasets (
        owner TEXT NOT NULL REFERENCES users ON DELETE CASCADE, name TEXT NOT NULL, folder TEXT NOT NULL,
        PRIMARY KEY (owner, name));
    CREATE TABLE IF NOT EXISTS queries (
        owner TEXT NOT NULL REFERENCES users ON DELETE CASCADE, name TEXT NOT NULL, text TEXT NOT NULL,
        PRIMARY KEY (owner, name));
    CREATE TABLE IF NOT EXISTS jobs (
        id TEXT PRIMARY KEY, owner TEXT NOT NULL REFERENCES users ON DELETE CASCADE, name TEXT NOT NULL,
        status TEXT NOT NULL, message TEXT NOT NULL, datasets TEXT NOT NULL, log TEXT NOT NULL,
        started REAL, ended REAL);
    CREATE INDEX IF NOT EXISTS jobs_by_owner ON jobs (owner);
    PRAGMA user_version = {VERSION};
    COMMIT;
"""


class ServerDatabase:
    """A connection to the server's SQLite file, with a lock, so that any thread may use it."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection, self._lock = connection, RLock()

    def run(self, statement: str, *values: object) -> list[Any]:
        """Execute one statement with these values for its placeholders, and return all its rows."""
        with self._lock:
            return self._connection.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Run the block as one transaction, which an error rolls back. Other threads wait for it."""
        with self._lock, self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield


@contextmanager
def open_database(root: str) -> Iterator[ServerDatabase]:
    """Open the database in a server's folder, creating both if need be.

    Only the user who runs the server can read it.
    """
    path = f"{root}/server.sqlite"
    try:
        os.makedirs(root, 0o700, exist_ok=True)
        if not os.path.exists(path) and (used := {"datasets", "work"} & {*os.listdir(root)}):  # which a server clears
            cure = "Name a new folder; or if this was a server's, restore that file."
            raise ResourceError(f"{root} has a folder {min(used)}, but no server.sqlite.", cure)
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
        with closing(sqlite3.connect(path, 30, isolation_level=None, check_same_thread=False)) as connection:
            if connection.execute("PRAGMA user_version").fetchone()[0] > VERSION:
                raise ResourceError(f"{path} was written by a later gorpy.", "Upgrade gorpy.")
            connection.executescript(f"PRAGMA foreign_keys = ON; {TABLES}")
            connection.row_factory = sqlite3.Row
            yield ServerDatabase(connection)
    except (OSError, sqlite3.Error) as error:
        raise ResourceError(f"Cannot use {root}: {getattr(error, 'strerror', None) or error}.") from error
