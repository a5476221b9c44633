"""Read a dataset's samples; and the whole of it as one GOR table."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from gorpy.errors import DataError, ResourceError, shown
from gorpy.formats.files import InputFile
from gorpy.formats.gdm.schema import FIRST_FIELD, Field, Layout, described, header_of, layout_from
from gorpy.formats.ranged import only_within
from gorpy.formats.renaming import renamed
from gorpy.formats.request import ReadRequest
from gorpy.formats.text.dialects import REGION_LINES
from gorpy.formats.text.reader import open_file
from gorpy.kernels.attributes import attribute
from gorpy.kernels.cells import Text
from gorpy.kernels.numbers import Kind
from gorpy.kernels.render import side_by_side
from gorpy.language.scanning import as_bytes
from gorpy.storage.files import Files
from gorpy.streams.arrays import Ints, rows_where
from gorpy.streams.batch import Batch
from gorpy.streams.columns import Numbers, Part, as_doubles, cells_are, either, in_case, not_a_number
from gorpy.streams.context import Context
from gorpy.streams.header import ColumnType
from gorpy.streams.ordering import SortKey
from gorpy.streams.resorting import sorted_all
from gorpy.streams.stream import Stream, Task

NULL = b"null"
MOST_POSITION = 1 << 38
STRANDS = (b"*", b"+", b"-")  # by their codes: 0, 1 and -1

# Pairs of an attribute and a value, sorted. An attribute may repeat.
Metadata = tuple[tuple[str, str], ...]


class Folder(NamedTuple):
    """The one that holds the files."""

    name: str
    path: str
    entries: list[str]

    def file(self, entry: str) -> tuple[str, str]:
        return f"{self.name}/{entry}", f"{self.path}/{entry}"

    def samples(self) -> list[str]:
        known = set(self.entries)
        return [entry for entry in self.entries if entry + ".meta" in known and not entry.startswith(".")]

    def schema(self) -> str | None:
        found = [entry for entry in self.entries if entry == "schema.xml" or entry.endswith(".schema")]
        return "schema.xml" if "schema.xml" in found else min(found, default=None)


def open_folder(files: Files, name: str, path: str) -> Folder:
    name, path = name.rstrip("/"), path.rstrip("/")
    if not files.status(name, path).is_folder:
        raise ResourceError(f"{name} is not a folder, so it is not a GMQL dataset.")
    if files.is_folder(path + "/files"):
        name, path = name + "/files", path + "/files"
    return Folder(name, path, files.names(name, path))


def layout_of(files: Files, folder: Folder) -> Layout:
    if (schema := folder.schema()) is None:
        raise ResourceError(f"{folder.name} is a folder, but not a GMQL dataset: it has no schema.xml or *.schema.")
    return layout_from(*described(folder.file(schema)[0], "\n".join(files.lines(*folder.file(schema)))))


def read_metadata(files: Files, name: str, path: str) -> Metadata:
    """Of the sample in this file."""
    pairs = set()
    for number, line in enumerate(files.lines(name + ".meta", path + ".meta"), 1):
        if line.strip():
            if "\t" not in line:
                raise DataError(f"{name}.meta, line {number}, has no tab after its attribute: {shown(line)}")
            key, _, value = line.partition("\t")
            pairs.add((key.strip(), value.strip()))
    return tuple(sorted(pairs))


def sample_name(entry: str) -> str:
    return os.path.splitext(entry.removesuffix(".gz"))[0]


def read_regions(layout: Layout, name: str, path: str, context: Context) -> Stream:
    """In the file's order."""
    lines = open_file(context, InputFile(context, name, path), REGION_LINES, ReadRequest(False, skip_blank=True))
    return lines.transform(header_of(layout.schema), partial(as_regions, layout), kept=0)


def as_regions(layout: Layout, batch: Batch) -> Batch:
    batch, (chromosome, left, right, strand, *columns) = batch.fitted(), layout.columns
    if batch.width < layout.width or (batch.width > layout.width and not layout.allows_more):
        problem = f"This row has {batch.width} cells, but the schema has {layout.width}."
        raise batch.error(0, problem, "Columns must be separated by tabs, with no header above them.")
    assert chromosome is not None and left is not None and right is not None
    lefts, rights = batch.integers(left, "left end") - layout.is_one_based, batch.integers(right, "right end")
    batch.refuse(
        (lefts > rights) | (lefts < -MOST_POSITION) | (rights > MOST_POSITION),
        f"This region ends before it starts, or lies beyond {MOST_POSITION}.",
    )
    strands = strand_text(np.zeros(batch.size, np.int64) if strand is None else strand_codes(batch.text(strand)))
    fields = [
        _checked(batch, field, _gtf_value(batch.text(8), field) if column is None else batch.column(column))
        for field, column in zip(layout.schema, columns, strict=True)
    ]
    return Batch(batch.size, [batch.text(chromosome), Numbers(lefts), Numbers(rights), strands, *fields], batch.origin)


def strand_codes(text: Text) -> Ints:
    codes: Ints = cells_are(text, b"+").astype(np.int64) - cells_are(text, b"-")
    return codes


def strand_text(codes: Ints) -> Text:
    return Text.of(STRANDS).take(codes % len(STRANDS))


def _checked(batch: Batch, field: Field, cells: Part) -> Part:
    if not field.is_number:
        return cells.text()
    reading = as_doubles(cells)
    if len(odd := reading.rows(Kind.other)):
        for row in odd[~cells_are(in_case(cells.text().take(odd), upper=False), NULL)][:1].tolist():
            raise batch.error(row, f"The schema makes {field.name} a number, but {not_a_number(cells.text()[row])}.")
        reading.values[odd] = np.nan
    return Numbers(reading.values) if reading.seen & (Kind.other | Kind.gap) else cells


def _gtf_value(attributes: Text, field: Field) -> Text:
    """Keys ignore case, so each spelling that occurs is looked up."""

    def found(key: bytes) -> Text:
        return attribute(attributes, Text.of([key]), ord(";"), True, Text.of([NULL]))

    values = found(key := as_bytes(field.name))
    lacking = side_by_side([attributes.take(rows_where(cells_are(values, NULL)))]).content().tobytes()
    for spelling in sorted(set(re.findall(re.escape(key), lacking, re.IGNORECASE)) - {key}):
        values = either(cells_are(values, NULL), found(spelling), values)
    return values


def open_table(context: Context, name: str, path: str, request: ReadRequest) -> Stream:
    """A last column names each row's sample. The files are in no order, so the rows are sorted."""
    from gorpy.formats.gdm.writer import printed

    folder = open_folder(context.files, name, path)
    layout = layout_of(context.files, folder)
    header = header_of(layout.schema).appended(["Sample"], [ColumnType.TEXT])

    def labelled(label: bytes, batch: Batch) -> Batch:
        batch = printed(layout.schema, batch, b"").append(Text.constant(label, batch.size))
        return renamed(batch, request.renaming) if request.renaming else batch

    def tasks() -> Iterator[Task]:
        for entry in folder.samples():
            regions = read_regions(layout, *folder.file(entry), context)
            yield from regions.transform(header, partial(labelled, as_bytes(sample_name(entry)))).tasks()

    rows = sorted_all(Stream(context, header, tasks()), [SortKey(FIRST_FIELD + len(layout.schema))])
    return only_within(rows, request.range) if request.range else rows
