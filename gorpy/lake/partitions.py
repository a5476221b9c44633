"""Hive's key=value folders."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from gorpy.errors import DataError
from gorpy.lake.presto import literal

NULL = "__HIVE_DEFAULT_PARTITION__"
ESCAPED = r"""[\x00-\x1f\x7f"#%'*/:=?\\{\[\]^]|^_(?=_HIVE)"""


def folder_of(keys: Sequence[str], values: Sequence[str | None]) -> str:
    """It ends in a slash, unless it is empty."""
    spelt = (NULL if each is None else re.sub(ESCAPED, lambda found: f"%{ord(found[0]):02X}", each) for each in values)
    return "".join(f"{key}={value}/" for key, value in zip(keys, spelt, strict=True))


def keys_of(path: str) -> list[str]:
    """Of a file's path within its table."""
    return [name.partition("=")[0].lower() for name in path.split("/")[:-1] if "=" in name]


def check(folder: str, paths: Iterable[str], keys: Sequence[str]) -> None:
    for path in paths:
        if keys_of(path) != [*keys]:
            declared = f"partitioned by {', '.join(keys)}" if keys else "not partitioned"
            cure = "Move the file, or declare the table with partitioned_by as its folders have it."
            raise DataError(f"The table in {folder} is {declared}, but holds the file {path}.", cure)


def value_sql(key: str) -> str:
    """A key's value, from the column `filename`. DuckDB skips the files that a test of this excludes."""
    return f"url_decode(nullif(regexp_extract(filename, {literal(f'(?is).*/{re.escape(key)}=([^/]*)/')}, 1), '{NULL}'))"
