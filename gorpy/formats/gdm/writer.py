"""Write a dataset's schema and samples."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

from gorpy.data.batch import Batch
from gorpy.data.cells import concat_cells
from gorpy.data.numbers import as_integers
from gorpy.data.parts import Numbers, Part
from gorpy.execution.stream import Stream
from gorpy.formats.gdm.folder import SCHEMA, Metadata
from gorpy.formats.gdm.numbers import NULL, printed, printed_cells
from gorpy.formats.gdm.reader import strand_codes
from gorpy.formats.gdm.replacing import draft_for
from gorpy.formats.gdm.schema import (
    FIRST_FIELD,
    GTF_FIELDS,
    LEFT,
    RIGHT,
    STRAND,
    RegionField,
    RegionSchema,
    schema_text,
)
from gorpy.kernels.text.cells import Text
from gorpy.kernels.text.strings import find
from gorpy.language.scanning import as_bytes
from gorpy.storage.output import sync, writing_to

GTF_DEFAULTS = (b"GMQL", b"Region", b"0.0", b".")


def write_sample(
    regions: Stream, schema: RegionSchema, metadata: Metadata, name: str, path: str, keeps_empty: bool
) -> bool:
    """Write a sample's regions and metadata, in GTF if the path ends in .gtf, and say whether it got files.

    A sample without regions gets none, unless `keeps_empty`.
    """
    is_empty = True
    with _draft_file(name, path) as file:
        for content in regions.each(partial(_gtf_lines if path.endswith(".gtf") else _tab_lines, schema)):
            is_empty = not file.write(content)
    is_dropped = is_empty and not keeps_empty
    if is_dropped:
        os.remove(path)
    else:
        with _draft_file(name + ".meta", path + ".meta") as file:
            file.write(as_bytes("".join(f"{key}\t{value}\n" for key, value in sorted(metadata))))
    return not is_dropped


@contextmanager
def _draft_file(name: str, path: str) -> Iterator[IO[bytes]]:
    """Write a file in a draft. Unlike `new_file` it makes no folder, so a late task cannot bring a draft back."""
    with writing_to(name):
        with open(path, "wb") as file:
            yield file
        sync(path)


def _tab_lines(schema: RegionSchema, batch: Batch) -> Any:
    return printed(schema, batch).lines().content()


def _gtf_columns(schema: RegionSchema) -> tuple[list[int | None], list[int]]:
    """Return the numbers of the fields that have GTF columns of their own, and of those that become attributes."""
    names = [field.name.lower() for field in schema]
    fixed = [names.index(field.name) if field.name in names else None for field in GTF_FIELDS]
    return fixed, [number for number in range(len(schema)) if number not in fixed]


def _gtf_lines(schema: RegionSchema, batch: Batch) -> Any:
    def cells(number: int, null: bytes) -> Text:
        column = batch.column(FIRST_FIELD + number)
        return printed_cells(column, null) if schema[number].is_number else column.text()

    (fixed, others), size = _gtf_columns(schema), batch.size
    source, feature, score, frame = (
        Text.constant(default, size) if number is None else cells(number, b".")
        for number, default in zip(fixed, GTF_DEFAULTS, strict=True)
    )
    pieces: list[Text | bytes] = [Text.constant(b"", size)]
    for number in others:
        values = cells(number, NULL)
        batch.refuse(
            find(values, Text.constant(b'"', size)) >= 0,
            f"GTF cannot hold the double quote in {schema[number].name}.",
            "Write tab files.",
        )
        separator = b"" if number == others[0] else b" "
        pieces += [separator + as_bytes(schema[number].name) + b' "', values, b'";']
    starts = Numbers(as_integers(batch.column(LEFT)).values + 1)
    batch.refuse(starts.values < 1, "GTF cannot hold a region whose left end is negative.", "Write tab files.")
    strands = Text.of([b".", b"+", b"-"]).take(strand_codes(batch.text(STRAND)) % 3)
    columns: list[Part] = [batch.text(0), source, feature, starts, batch.column(RIGHT), score, strands, frame]
    return Batch(size, [*columns, concat_cells(*pieces)]).lines().content()


def _schema_text(name: str, schema: RegionSchema, is_gtf: bool) -> bytes:
    schema = tuple(RegionField(each.name, each.type if each.is_number else "STRING") for each in schema)
    if not is_gtf:
        coordinates = (
            RegionField("chr", "STRING"),
            RegionField("left", "LONG"),
            RegionField("right", "LONG"),
            RegionField("strand", "CHAR"),
        )
        return schema_text(name, "Peak", "0-based", [*coordinates, *schema])
    fixed, others = _gtf_columns(schema)
    source, feature, score, frame = (
        field if number is None else field._replace(type=schema[number].type)
        for field, number in zip(GTF_FIELDS, fixed, strict=True)
    )
    start, end, strand = RegionField("start", "LONG"), RegionField("end", "LONG"), RegionField("strand", "CHAR")
    fields = [RegionField("seqname", "STRING"), source, feature, start, end, score, strand, frame]
    return schema_text(name, "gtf", "1-based", [*fields, *(schema[number] for number in others)])


@contextmanager
def new_dataset(name: str, path: str, schema: RegionSchema, is_gtf: bool) -> Iterator[str]:
    """Yield a folder with this schema, to write the samples in. On success it takes the place of `path`/files."""
    with draft_for(name, path) as draft:
        with _draft_file(name, f"{draft}/{SCHEMA}") as file:
            file.write(_schema_text(os.path.basename(name), schema, is_gtf))
        yield draft
