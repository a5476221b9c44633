"""A DuckDB in memory, which downloads nothing, and whose errors are gorpy's."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, TypeAlias

import duckdb
import pyarrow as pa

from gorpy.errors import DataError, GorError, ParsingError, ResourceError

Database: TypeAlias = duckdb.DuckDBPyConnection

BATCH_ROWS = 122_880  # one of DuckDB's row groups
SETTINGS: dict[str, Any] = dict.fromkeys(
    ["autoinstall_known_extensions", "autoload_known_extensions", "python_enable_replacements"], False
)
FAMILIES = {"Binder": ParsingError, "Catalog": ParsingError, "Parser": ParsingError, "IO": ResourceError}


@contextmanager
def open_database() -> Iterator[Database]:
    with tempfile.TemporaryDirectory() as spilled, explained():
        settings: Any = SETTINGS | {"temp_directory": spilled, "integer_division": True}
        with closing(duckdb.connect(config=settings)) as database:
            database.execute("SET enable_progress_bar = false")
            yield database


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        raise _as_ours(error) from error
    except RuntimeError as error:
        if "interrupted" in str(error):
            raise KeyboardInterrupt from error
        raise


def _as_ours(error: Exception) -> GorError:
    """Without the SQL that DuckDB quotes and the settings that it advises, which are not the user's."""
    said = re.split(r"\n+LINE \d+:|\n+Try |\.? Use TRY\(|\n\nAt:", str(error))[0].replace("presto_", "")
    kind, rest = found.groups() if (found := re.match(r"(?s)([\w ]+?) Error: (.*)", said)) else ("", said)
    own = re.search(r"(?s)<<(.*)>>", rest)
    family = FAMILIES.get(kind, ResourceError if getattr(error, "errno", None) else DataError)
    return family(own[1] + "." if own else rest.strip()[:2000])


def batches_of(database: Database, query: str, parameters: Any = None) -> Any:
    """An Arrow reader. The database can do nothing else until that has been read."""
    return database.sql(query, params=parameters or None).to_arrow_reader(BATCH_ROWS)


def table_of(database: Database, query: str) -> Any:
    return database.sql(query).to_arrow_table()
