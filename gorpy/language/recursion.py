"""Make room on Python's stack for a query that is very long or deeply nested."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import accumulate
from threading import Lock

from gorpy.language.scanning import MAX_NESTING

# Upper bounds on the frames that binding and running a query take.
BASE_FRAMES, FRAMES_PER_STEP, FRAMES_PER_BRACKET = 400, 10, 40

# Enough for the deepest nesting and the most steps that a query may have.
MAX_FRAMES = 20_000

_lock = Lock()
_users = 0
_hosts_limit = 0


def stack_room_for(text: str) -> AbstractContextManager[None]:
    """Raise the recursion limit within the block, if it is too low for this query."""
    depths = accumulate(1 if bracket == "(" else -1 for bracket in re.findall(r"[()]", text))
    nesting = min(max(depths, default=0), MAX_NESTING) + min(text.count("^"), MAX_NESTING)
    return stack_room(BASE_FRAMES + FRAMES_PER_STEP * text.count("|") + FRAMES_PER_BRACKET * nesting)


@contextmanager
def stack_room(needed: int = MAX_FRAMES) -> Iterator[None]:
    """Raise the recursion limit within the block, if it is too low for so many frames.

    The limit belongs to the whole program that gorpy runs in. So an ordinary query does not touch it, and it is put
    back when the last query that needs more has ended.
    """
    global _users, _hosts_limit
    with _lock:
        if not _users:
            _hosts_limit = sys.getrecursionlimit()
        is_too_low = needed > _hosts_limit
        if is_too_low:
            _users += 1
            sys.setrecursionlimit(max(sys.getrecursionlimit(), MAX_FRAMES))
    try:
        yield
    finally:
        with _lock:
            if is_too_low:
                _users -= 1
                if not _users:
                    sys.setrecursionlimit(_hosts_limit)
