"""Hive's key=value folders."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from gorpy.errors import DataError
from gorpy.lake.presto import literal

NULL = "__HIVE_DEFAULT_PARTITION__"
ESCAPED = r"""[\x00-\x1f\x7f"#%'*/:=?\\{\[\]^]|^_(?=_HIVE)"""


def folder_of(keys: Sequence[str], values: Sequence[str | None]) -> str:
    """Return the folder of the partition with these values. It ends in a slash, unless there are no keys."""
    escaped = (
        NULL if each is None else re.sub(ESCAPED, lambda found: f"%{ord(found[0]):02X}", each) for each in values
    )
    return "".join(f"{key}={value}/" for key, value in zip(keys, escaped, strict=True))


def keys_of(path: str) -> list[str]:
    """Return the partition keys that a file's path within its table names, in lower case."""
    return [name.partition("=")[0].lower() for name in path.split("/")[:-1] if "=" in name]


def check(folder: str, paths: Iterable[str], keys: Sequence[str]) -> None:
    """Fail unless every file of a table lies in the folders of exactly these partition keys."""
    for path in paths:
        if keys_of(path) != [*keys]:
            declared = f"partitioned by {', '.join(keys)}" if keys else "not partitioned"
            cure = "Move the file, or declare the table with partitioned_by as its folders have it."
            raise DataError(f"The table in {folder} is {declared}, but holds the file {path}.", cure)


def value_sql(key: str) -> str:
    """Write SQL for a key's value, from the column `filename`. DuckDB skips the files that a test of it excludes."""
    return f"url_decode(nullif(regexp_extract(filename, {literal(f'(?is).*/{re.escape(key)}=([^/]*)/')}, 1), '{NULL}'))"
