"""The statements that declare a lake's folders to the Hive connector of a Trino cluster."""

from __future__ import annotations

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from sqlglot import exp

from gorpy.errors import DataError
from gorpy.lake.catalog import CatalogTable, Name, View
from gorpy.lake.engine import Engine
from gorpy.lake.presto import literal, parse, quoted
from gorpy.storage.paths import is_url, joined


def declarations(engine: Engine, root: str) -> Iterator[str]:
    """Yield the statements that declare each schema, table and view, with a view after those that it reads.

    `root` is where the cluster sees the lake. Every table is external, so that dropping it there keeps its files.
    """

    def url(location: str) -> str:
        path = joined(root, location)
        return literal(path if is_url(path) or "://" in path else f"file://{path}")

    views: dict[Name, View] = {}
    for schema, location in engine.catalog.schemas().items():
        yield f"CREATE SCHEMA IF NOT EXISTS {quoted(schema)} WITH (location = {url(location)});"
        for name in engine.tables(schema):
            table = engine.get(name)[0]
            if isinstance(table, View):
                views[name] = table
            else:
                yield from _table(name, table, url(table.location))
    try:
        order = [*TopologicalSorter({name: _read_by(view) for name, view in views.items()}).static_order()]
    except CycleError as error:
        raise DataError(f"These views read one another: {', '.join(map(str, error.args[1]))}.") from error
    for name in (each for each in order if each in views):
        if views[name].default_schema:
            yield f"USE {quoted(views[name].default_schema)};"
        yield f"CREATE OR REPLACE VIEW {'.'.join(map(quoted, name))} AS\n{views[name].query};"


def _table(name: Name, table: CatalogTable, url: str) -> Iterator[str]:
    columns = ",\n".join(f"  {quoted(column)} {kind}" for column, kind in table.columns.items())
    keys = ""
    if table.partitioned_by:
        keys = f", partitioned_by = ARRAY[{', '.join(map(literal, table.partitioned_by))}]"
    properties = f"format = {literal(table.format)}{keys}, external_location = {url}"
    yield f"CREATE TABLE IF NOT EXISTS {'.'.join(map(quoted, name))} (\n{columns})\nWITH ({properties});"
    if keys:
        yield f"CALL system.sync_partition_metadata({', '.join(map(literal, name))}, 'FULL');"


def _read_by(view: View) -> set[Name]:
    tables = parse(view.query)[0].tree.find_all(exp.Table)
    return {Name((each.db or view.default_schema).lower(), each.name.lower()) for each in tables}
