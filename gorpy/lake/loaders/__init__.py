"""Turn the downloads of biological databases into tables."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from gorpy.errors import DataError, UsageError, excerpt, suggestion
from gorpy.lake import writing
from gorpy.lake.catalog import CatalogTable, Name
from gorpy.lake.engine import Engine
from gorpy.lake.loaders import expression, genome, interactions, ontologies, tables, typed_table
from gorpy.lake.loaders.declaration import REQUIRED, LoaderInput, Options, note
from gorpy.session.task_pool import context_for
from gorpy.storage.paths import is_url

SOURCES = (
    typed_table.SOURCES
    | tables.SOURCES
    | expression.SOURCES
    | genome.SOURCES
    | ontologies.SOURCES
    | interactions.SOURCES
)
# Each option's type, and its meaning. A tuple is of integers.
OPTIONS: dict[str, tuple[type, str]] = {
    "taxon": (int, "the species' NCBI number; where the file has its own, only this one is kept"),
    "to_taxon": (int, "the species of the orthologues"),
    "id_type": (str, "the type of the ids, such as uniprotac"),
    "length": (int, "the bases in a piece"),
    "kind": (str, "gene, exon, intron or micro_rna"),
    "unit": (str, "fpkm or tpm; by default fpkm, if every file has it"),
    "genome": (str, "the build, such as hg38"),
    "source_db": (str, "where the file is from"),
    "molecule_type": (int, "a PSI-MI number; by default 326, protein"),
    "methods": (tuple, "PSI-MI numbers of detection methods to add"),
    "types": (tuple, "PSI-MI numbers of interaction types to add"),
    "sources": (tuple, "PSI-MI numbers of source databases to add"),
    "pmids": (tuple, "PubMed numbers to add"),
}


def flag_of(option: str) -> str:
    """Return the command line's flag for a loader's option, such as --id-type for id_type."""
    return "--" + option.replace("_", "-")


def load(engine: Engine, source: str, files: list[str], name: Name, given: Options) -> int:
    """Load a source's files into a new table, with the options that were given, and return the number of rows."""
    if source not in SOURCES:
        raise UsageError(
            f"There is no source {excerpt(source)}.", f"{suggestion(source, SOURCES)}There are: {', '.join(SOURCES)}"
        )
    if not files or len({name if is_url(name) else os.path.realpath(name) for name in files}) < len(files):
        raise UsageError("Give one or more files, each once.")
    options = {**SOURCES[source].options, **{key: _checked(source, key, value) for key, value in given.items()}}
    if missing := [flag_of(key) for key, value in options.items() if value is REQUIRED]:
        raise UsageError(f"{source} needs {' and '.join(missing)}, which its files do not say.")
    with context_for(" ".join(files)) as context:
        left_out: Counter[str] = Counter()
        columns, key, batches = SOURCES[source].load(LoaderInput(context, engine.database, files, options, left_out))
        kind = "JSON" if name.schema == "landing" else "ORC"
        table = CatalogTable("loaded", engine.catalog.default_location(name), kind, columns, [key] if key else [], {})
        return writing.create(engine.catalog, name, table, _accounted_for(batches, left_out))


def _accounted_for(batches: Iterable[Any], left_out: Counter[str]) -> Iterator[Any]:
    """Pass the batches on, and then say what was left out. If that is everything, the options are wrong."""
    rows = 0
    for batch in batches:
        rows += len(batch)
        yield batch
    if account := "; ".join(f"{count:,} {reason}" for reason, count in left_out.items() if count):
        if not rows:
            raise DataError(f"Every row would be left out: {account}.")
        note(f"Left out: {account}.")


def _checked(source: str, key: str, value: Any) -> Any:
    """Return an option's value, once it is known that the source takes it and that its type is right.

    The check matters because the values become part of SQL.
    """
    if key not in SOURCES[source].options:
        known = ", ".join(map(flag_of, SOURCES[source].options)) or "none"
        raise UsageError(f"{source} has no option {flag_of(key)}.", f"Its options are: {known}")
    kind = OPTIONS[key][0]
    values = value if kind is tuple and isinstance(value, list | tuple) else [value]
    if not all(isinstance(each, str) if kind is str else type(each) is int and each > 0 for each in values):
        raise UsageError(f"{flag_of(key)} cannot be {excerpt(repr(value))}.", f"It is {OPTIONS[key][1]}.")
    return tuple(values) if kind is tuple else value
