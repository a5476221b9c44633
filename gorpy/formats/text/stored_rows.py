"""What a .meta says of a text table: the whole schema of the rows that the cache holds, or which blanks are gaps."""

from __future__ import annotations

import numpy as np

from gorpy.data.batch import Batch
from gorpy.data.blanks import blank_columns, gap_columns
from gorpy.data.schema import Blank, Column, LazyBlank, Schema, clean_names, common_blank
from gorpy.execution.stream import Stream
from gorpy.formats.base.context import FileContext
from gorpy.formats.base.input_file import InputFile
from gorpy.formats.base.properties import SCHEMA_KEY, meta_lines, properties, property_lines
from gorpy.kernels.text.cells import Text
from gorpy.storage.output import Output


def add_schema(output: Output, schema: Schema) -> None:
    """Give the rows that have been written a .meta, if their header does not say all."""
    from gorpy.formats.base.stored_schema import fingerprint, schema_properties

    if stored := schema_properties(schema, fingerprint(clean_names(schema.names), output.size)):
        output.side_files[".meta"] = property_lines({"SERIAL": 0, **stored})


class WrittenGaps:
    """The columns in which blanks that are gaps go into one of GOR's own text files, where they would read as 0."""

    def __init__(self, schema: Schema) -> None:
        self._schema, self._watched = schema, gap_columns(schema, range(schema.fixed, len(schema)))
        self._found: dict[int, list[LazyBlank]] = {}

    def watch(self, batch: Batch, lines: Text) -> None:
        """Look for such blanks in a batch, which has these lines. It may run in any thread."""
        if wanted := [column for column in self._watched if column not in self._found]:
            content = lines.content()
            # A blank leaves two separators or spaces side by side. Looking for those saves looking for the cells.
            if min(content[0], np.maximum(content[1:], content[:-1]).min(initial=255)) <= ord(" "):
                self._found |= {at: [self._schema.columns[at].blank] for at in blank_columns(batch, wanted)}

    def keep(self, old: Schema) -> None:
        """Take over the gaps of the file that the rows are added to."""
        for number, column in enumerate(old.columns):
            if column.blank is not Blank.ZERO:
                self._found.setdefault(number, []).append(column.blank)

    def add_to(self, output: Output) -> None:
        """Give the file a .meta that names the columns, if there are any."""
        if self._found:
            columns = [
                Column.of(name)._replace(blank=common_blank(self._found.get(number, ())))
                for number, name in enumerate(self._schema.names)
            ]
            add_schema(output, Schema(columns, self._schema.genomic))


def with_schema(context: FileContext, file: InputFile, rows: Stream) -> Stream:
    """Return a file's rows under the schema that they were stored with."""
    stored = properties(meta_lines(context.files, file.name, file.path)).get(SCHEMA_KEY)
    if stored is None:
        return rows
    from gorpy.formats.base.stored_schema import fingerprint, with_stored_schema

    own = fingerprint(rows.schema.names, file.size)
    return rows.relabel(with_stored_schema(rows.schema, stored, own, context.files, file.name, file.path))
