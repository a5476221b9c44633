"""The .bgi index, an SQLite table of the variants. A file without one is scanned into such a table in memory."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from urllib.parse import quote

import numpy as np

from gorpy.data.arrays import Ints
from gorpy.formats.base.context import FileContext
from gorpy.formats.base.input_file import InputFile
from gorpy.formats.bgen.variants import Bgen, Variant
from gorpy.formats.bgzf.index import mismatch_error

TABLE = """CREATE TABLE Variant (
    chromosome TEXT NOT NULL, position INT NOT NULL, rsid TEXT NOT NULL, number_of_alleles INT NOT NULL,
    reference_allele TEXT NOT NULL, alternative_alleles TEXT,
    file_start_position INT NOT NULL, size_in_bytes INT NOT NULL,
    PRIMARY KEY (chromosome, position, file_start_position)
) WITHOUT ROWID"""


def new_index(variants: Iterable[tuple[int, Variant]]) -> sqlite3.Connection:
    """Build a .bgi database from pairs of an offset and a variant: in memory, or in a temporary file once large."""

    def row(offset: int, variant: Variant) -> tuple[object, ...]:
        texts = (variant.chromosome, variant.rsid, b"".join(variant.alleles[:1]), b",".join(variant.alleles[1:]))
        chromosome, rsid, ref, alt = (text.decode(errors="replace") for text in texts)
        return chromosome, variant.position, rsid, len(variant.alleles), ref, alt, offset, variant.stop - offset

    database = sqlite3.connect("", check_same_thread=False)
    try:
        with database:
            database.execute(TABLE)
            database.executemany("INSERT INTO Variant VALUES (?,?,?,?,?,?,?,?)", (row(*each) for each in variants))
    except BaseException:
        database.close()
        raise
    return database


class VariantIndex:
    """The index of a BGEN file's variants: its .bgi, checked against the file, or else one made by a scan."""

    def __init__(self, context: FileContext, bgen: Bgen, index: InputFile | None) -> None:
        self.mismatch_error = mismatch_error(index or bgen.file, bgen.file)
        if index:
            address = f"file:{quote(os.path.abspath(context.files.local(index.name, index.path)))}?mode=ro&immutable=1"
            self._database = sqlite3.connect(address, uri=True, check_same_thread=False)
        else:
            self._database = new_index(bgen.variants())
        context.resources.enter_context(closing(self._database))
        totals = "SELECT chromosome, count(*), sum(size_in_bytes) FROM Variant GROUP BY chromosome"
        rows = self._rows(totals)
        self.names = [str(name) for name, _, _ in rows]
        if (sum(row[1] for row in rows), sum(row[2] or 0 for row in rows)) != (bgen.count, bgen.file.size - bgen.start):
            raise self.mismatch_error

    def between(self, names: Sequence[str], start: int, stop: int) -> Ints:
        """Return a row for each variant of these chromosomes from `start` to `stop`: its position, offset and size.

        Both ends are included, and the rows are in order of position.
        """
        select = "SELECT position, file_start_position, size_in_bytes FROM Variant"
        rows = [
            row
            for name in names
            for row in self._rows(f"{select} WHERE chromosome = ? AND position BETWEEN ? AND ?", name, start, stop)
        ]
        try:
            table = np.array(rows, np.int64).reshape(-1, 3)
        except (TypeError, ValueError) as error:
            raise self.mismatch_error from error
        return table[np.lexsort((table[:, 1], table[:, 0]))]

    def _rows(self, statement: str, *values: object) -> list[sqlite3.Row]:
        try:
            return self._database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise self.mismatch_error from error
