"""Users, and the tokens that they get by logging in."""

from __future__ import annotations

import re
import secrets
import time
from hashlib import sha256
from threading import Lock

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from gorpy.errors import excerpt
from gorpy.gmql.server import rules
from gorpy.gmql.server.database import ServerDatabase
from gorpy.gmql.server.rules import Options, Refusal

HASHER = PasswordHasher()


class Accounts:
    """The server's users and their logins. The database holds only hashes of passwords and tokens."""

    def __init__(self, database: ServerDatabase, options: Options) -> None:
        self._database, self._options = database, options
        self._hashing = Lock()  # one at a time, so that guesses can be counted, and their memory is bounded

    def add(self, name: str, password: str, full_name: str = "", email: str = "", replaces: bool = False) -> None:
        """Add a user. With `replaces`, a user who exists gets this password, and is logged out."""
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}", name) or name.lower() == rules.PUBLIC:
            raise Refusal(
                400, f"'{excerpt(name, 60)}' cannot be a user's name.", "Use up to 64 letters, digits and _.@-"
            )
        if not password:
            raise Refusal(400, "The password is empty.")
        with self._hashing:
            hashed = HASHER.hash(password)
        with self._database.transaction():
            run = self._database.run
            if not run("SELECT 1 FROM users WHERE name = ?", name):
                run("INSERT INTO users VALUES (?, ?, ?, ?)", name, full_name or name, email, hashed)
            elif replaces:
                run("UPDATE users SET password_hash = ? WHERE name = ?", hashed, name)
                run("DELETE FROM tokens WHERE owner = ? COLLATE NOCASE", name)
            else:
                raise Refusal(409, f"There is a user {name} already.")
            run("DELETE FROM failed_logins WHERE name = ?", name)

    def register(self, name: str, password: str, full_name: str, email: str) -> dict[str, str]:
        """Add a user and log them in, and return the reply that holds the token."""
        self.add(name, password, full_name, email)
        return self._session(name)

    def log_in(self, name: str, password: str) -> dict[str, str]:
        """Check a password, and return the reply that holds a new token. Too many failures bar the name for a while.

        A user who does not exist takes as long, and gets the same answers.
        """
        run, name = self._database.run, name[:100]
        with self._hashing:
            run("DELETE FROM failed_logins WHERE moment < ?", time.time() - rules.FAILED_LOGIN_SECONDS)
            if len(run("SELECT 1 FROM failed_logins WHERE name = ?", name)) >= rules.MAX_FAILED_LOGINS:
                raise Refusal(429, "Too many logins have failed.", f"Wait {rules.FAILED_LOGIN_SECONDS // 60} minutes.")
            users = run("SELECT * FROM users WHERE name = ? AND password_hash IS NOT NULL", name)
            if not (_matches(users[0]["password_hash"], password) if users else not HASHER.hash(password)):
                run("INSERT INTO failed_logins VALUES (?, ?)", name, time.time())
                raise Refusal(401, "The user's name or the password is wrong.")
            return self._session(users[0]["name"])

    def guest(self) -> dict[str, str]:
        """Add a user with a random name and no password, and return the reply that holds the token."""
        with self._database.transaction():
            self._database.run(
                "INSERT INTO users VALUES (?, 'Guest', '', NULL)", name := f"guest_{secrets.token_hex(8)}"
            )
            return self._session(name)

    def user_of(self, token: str) -> str:
        """Return the name of the user who holds a token, or refuse a token that is unknown or has expired."""
        for row in self._database.run(
            "SELECT owner FROM tokens WHERE hash = ? AND expires > ?", _hash(token), time.time()
        ):
            return str(row["owner"])
        raise Refusal(401, "The token is missing, wrong or too old.", "Log in, and send its authToken as X-Auth-Token.")

    def log_out(self, token: str) -> None:
        """Revoke this token. The user's other tokens stay valid."""
        self._database.run("DELETE FROM tokens WHERE hash = ?", _hash(token))

    def delete_expired(self) -> None:
        """Delete the expired tokens, and the guests who have neither a token nor an unfinished job.

        A guest cannot come back once the token has gone, so all that the guest had is deleted too.
        """
        with self._database.transaction():
            self._database.run("DELETE FROM tokens WHERE expires <= ?", time.time())
            self._database.run(
                "DELETE FROM users WHERE password_hash IS NULL AND name NOT IN (SELECT owner FROM tokens)"
                " AND name NOT IN (SELECT owner FROM jobs WHERE ended IS NULL)"
            )

    def _session(self, name: str) -> dict[str, str]:
        token, expires = secrets.token_urlsafe(32), time.time() + 3600 * self._options.token_hours
        self._database.run("INSERT INTO tokens VALUES (?, ?, ?)", _hash(token), name, expires)
        (user,) = self._database.run("SELECT * FROM users WHERE name = ?", name)
        kind = "BASIC" if user["password_hash"] else "GUEST"
        return {"authToken": token, "username": name, "fullName": user["full_name"], "userType": kind}


def _matches(hashed: str, password: str) -> bool:
    try:
        return HASHER.verify(hashed, password)
    except VerificationError:
        return False


def _hash(token: str) -> str:
    return sha256(token.encode()).hexdigest()
