"""The schema of the NOR rows that the cache holds as text. It lies in a .meta, as that of a .gorz does."""

from __future__ import annotations

from gorpy.data.schema import Schema, clean_names
from gorpy.execution.stream import Stream
from gorpy.formats.base.context import FileContext
from gorpy.formats.base.input_file import InputFile
from gorpy.formats.base.properties import SCHEMA_KEY, meta_lines, properties, property_lines
from gorpy.formats.base.stored_schema import fingerprint, schema_properties, with_stored_schema
from gorpy.storage.output import Output


def add_schema(output: Output, schema: Schema) -> None:
    """Give the rows that have been written a .meta, if their header does not say all."""
    if stored := schema_properties(schema, fingerprint(clean_names(schema.names), output.size)):
        output.side_files[".meta"] = property_lines({"SERIAL": 0, **stored})


def with_schema(context: FileContext, file: InputFile, rows: Stream) -> Stream:
    """Return a file's rows under the schema that they were stored with."""
    stored = properties(meta_lines(context.files, file.name, file.path)).get(SCHEMA_KEY)
    if stored is None:
        return rows
    own = fingerprint(rows.schema.names, file.size)
    return rows.relabel(with_stored_schema(rows.schema, stored, own, context.files, file.name, file.path))
