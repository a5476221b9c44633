"""Follow .link files, which stand for other files."""

from __future__ import annotations

import os
import time
from datetime import UTC, datetime

from gorpy.errors import DataError, ResourceError
from gorpy.formats.files import read_lines

MOST_LINKS = 40


def follow_links(name: str, path: str, when: int | None = None) -> tuple[str, str]:
    """The name and path of what this file stands for; its own if it is no link."""
    for _ in range(MOST_LINKS):
        if not path.endswith(".link"):
            if os.path.exists(path) or not os.path.isfile(path + ".link"):
                return name, path
            name, path = name + ".link", path + ".link"
        target = _target(name, read_lines(name, path), when)
        name, path = (os.path.join(os.path.dirname(each), target) for each in (name, path))
    raise ResourceError(f"The link {name} leads back to itself.")


def epoch_milliseconds(text: str) -> int:
    """Of an ISO 8601 time, which is UTC unless it says otherwise, or of a number of them. Else a ValueError."""
    if text.isdigit():
        return int(text)
    moment = datetime.fromisoformat(text)
    return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)


def _target(name: str, lines: list[str], when: int | None) -> str:
    when = time.time_ns() // 1_000_000 if when is None else when
    versions = []
    for number, line in enumerate(lines, 1):
        if line.strip() and not line.startswith("#"):
            target, stamp, *_ = [*line.strip().split("\t"), ""]
            try:
                versions.append((epoch_milliseconds(stamp or "0"), number, target))
            except ValueError as error:
                raise DataError(f"{name}, line {number}: '{stamp}' is not a time.") from error
    current = [version for version in versions if version[0] <= when]
    if not current:
        raise ResourceError(f"The link {name} names no file{' at that time' if versions else ''}.")
    return max(current)[2]
