"""Write a dataset, so that it appears whole or not at all."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np

from gorpy.errors import ResourceError
from gorpy.formats.gdm.reader import NULL, Folder, Metadata, strand_codes
from gorpy.formats.gdm.schema import FIRST_FIELD, GTF_FIELDS, LEFT, RIGHT, STRAND, Field, Schema, schema_text
from gorpy.kernels.cells import Text
from gorpy.kernels.formatting import round_printed
from gorpy.kernels.pieces import trim
from gorpy.kernels.strings import find
from gorpy.language.scanning import as_bytes
from gorpy.storage.output import new_file
from gorpy.streams.arrays import Doubles, rows_where
from gorpy.streams.batch import Batch
from gorpy.streams.columns import Numbers, Part, as_doubles, as_integers, glued, print_numbers, scatter
from gorpy.streams.stream import Stream

GTF_DEFAULTS = (b"GMQL", b"Region", b"0.0", b".")


def plain_numbers(values: Doubles, null: bytes = NULL) -> Text:
    """With every digit that they need, and no exponent, trailing zero or bare point."""
    sizes = np.abs(values)
    is_whole = (values == np.trunc(values)) & (sizes < 2.0**53)
    if is_whole.all():
        return print_numbers(values.astype(np.int64))
    has_exponent = ~is_whole & np.isfinite(values) & ((sizes < 1e-3) | (sizes >= 1e7))
    is_null = np.isnan(values)
    whole, long, nulls, usual = map(rows_where, (is_whole, has_exponent, is_null, ~(is_whole | has_exponent | is_null)))
    decimals = (18 - np.log10(sizes[long])).clip(1).astype(np.int64)
    spelt = round_printed(print_numbers(values[long]), "f", np.ones(len(long), np.int64), decimals)
    pieces = [
        (whole, print_numbers(values[whole].astype(np.int64))),
        (long, trim(trim(spelt, ord("0"), ord("0"), False), ord("."), ord("."), False)),
        (nulls, Text.constant(null, len(nulls))),
        (usual, print_numbers(values[usual])),
    ]
    return scatter(len(values), [piece for piece in pieces if len(piece[0])])


def printed(schema: Schema, batch: Batch, null: bytes = NULL) -> Batch:
    numeric = [column for column, field in enumerate(schema, FIRST_FIELD) if field.is_number]
    return batch.replaced({column: plain_numbers(as_doubles(batch.column(column)).values, null) for column in numeric})


def write_sample(regions: Stream, schema: Schema, metadata: Metadata, name: str, path: str, keeps_empty: bool) -> bool:
    """In GTF if the name says so. Gives False if it has no regions, and so gets no files."""
    is_empty = True
    with new_file(name, path) as file:
        for content in regions.each(partial(_gtf_lines if path.endswith(".gtf") else _tab_lines, schema)):
            is_empty = not file.write(content)
    if is_empty := is_empty and not keeps_empty:
        os.remove(path)
    else:
        with new_file(name + ".meta", path + ".meta") as file:
            file.write(as_bytes("".join(f"{key}\t{value}\n" for key, value in sorted(metadata))))
    return not is_empty


def _tab_lines(schema: Schema, batch: Batch) -> Any:
    return printed(schema, batch).lines().content()


def _gtf_columns(schema: Schema) -> tuple[list[int | None], list[int]]:
    """The numbers of the fields that have columns of their own, and of the others."""
    names = [field.name.lower() for field in schema]
    fixed = [names.index(field.name) if field.name in names else None for field in GTF_FIELDS]
    return fixed, [number for number in range(len(schema)) if number not in fixed]


def _gtf_lines(schema: Schema, batch: Batch) -> Any:
    def cells(number: int, null: bytes) -> Text:
        column = batch.column(FIRST_FIELD + number)
        return plain_numbers(as_doubles(column).values, null) if schema[number].is_number else column.text()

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
        pieces += [b" " * (number != others[0]) + as_bytes(schema[number].name) + b' "', values, b'";']
    starts = Numbers(as_integers(batch.column(LEFT)).values + 1)
    strands = Text.of([b".", b"+", b"-"]).take(strand_codes(batch.text(STRAND)) % 3)
    columns: list[Part] = [batch.text(0), source, feature, starts, batch.column(RIGHT), score, strands, frame]
    return Batch(size, [*columns, glued(*pieces)]).lines().content()


def _schema_text(name: str, schema: Schema, is_gtf: bool) -> bytes:
    schema = tuple(Field(each.name, each.type if each.is_number else "STRING") for each in schema)
    if not is_gtf:
        coordinates = Field("chr", "STRING"), Field("left", "LONG"), Field("right", "LONG"), Field("strand", "CHAR")
        return schema_text(name, "Peak", "0-based", [*coordinates, *schema])
    fixed, others = _gtf_columns(schema)
    source, feature, score, frame = (
        field if number is None else field._replace(type=schema[number].type)
        for field, number in zip(GTF_FIELDS, fixed, strict=True)
    )
    start, end, strand = Field("start", "LONG"), Field("end", "LONG"), Field("strand", "CHAR")
    fields = [Field("seqname", "STRING"), source, feature, start, end, score, strand, frame]
    return schema_text(name, "gtf", "1-based", [*fields, *(schema[number] for number in others)])


@contextmanager
def new_dataset(name: str, path: str, schema: Schema, is_gtf: bool) -> Iterator[str]:
    """Gives the folder to write the samples in. On success it takes the place of `path`/files."""
    target, made = f"{path}/files", not os.path.lexists(path)
    draft, old = (f"{path}/.files.{os.urandom(6).hex()}.{ending}" for ending in ("tmp", "old"))
    try:
        if os.path.exists(target) and (entries := os.listdir(target)) and not Folder(name, target, entries).schema():
            raise ResourceError(f"{name}/files is there already, and is not a dataset.", "Choose another name.")
        os.makedirs(draft)
        with new_file(name, f"{draft}/schema.xml") as file:
            file.write(_schema_text(os.path.basename(name), schema, is_gtf))
        yield draft
        with suppress(FileNotFoundError):
            os.rename(target, old)
        os.rename(draft, target)
        shutil.rmtree(old, ignore_errors=True)
    except OSError as error:
        raise ResourceError(f"Cannot write {name}: {error.strerror}.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):
            if made:
                os.rmdir(path)  # which works only if nothing has been put in it
