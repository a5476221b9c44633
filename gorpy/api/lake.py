"""The way from a query to the data lake, which lies above the core and is loaded only when it is used."""

from __future__ import annotations

from typing import Any


def open_lake(root: str) -> Any:
    """Return the lake at this root, as a database for the command SQL."""
    from gorpy.lake.session import LakeSource

    return LakeSource(root)
