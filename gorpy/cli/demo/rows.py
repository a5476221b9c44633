"""Write the demo's tables."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path


def write_rows(path: Path, rows: Iterable[Sequence[object]]) -> None:
    """Write rows as a tab-separated file, making its folder if need be."""
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
