"""Choose a file's format by the ending of its name. A format's modules are loaded only when a query needs them."""

from __future__ import annotations

import os
from importlib import import_module

from gorpy.errors import ResourceError
from gorpy.formats.request import ReadRequest, WriteRequest
from gorpy.streams.context import Context
from gorpy.streams.stream import Stream

# Any other ending is text.
PACKAGES = {".gorz": "gorz", ".norz": "gorz"}

# Formats that are not plain tables, and must not be taken for text.
UNREADABLE = (".bam", ".sam", ".cram", ".bcf", ".bgen", ".parquet", ".gtf", ".gff", ".gff3", ".bw", ".bigwig", ".yml")
UNWRITABLE = (*UNREADABLE, ".vcf", ".gvcf", ".gord", ".gort", ".nord", ".link", ".pgen")


def ending(path: str) -> str:
    """In lower case, and without a last .gz or .bgz."""
    return os.path.splitext(path.lower().removesuffix(".gz").removesuffix(".bgz"))[1]


def open_table(context: Context, name: str, path: str, request: ReadRequest) -> Stream:
    if ending(path) in UNREADABLE:
        raise ResourceError(f"Cannot read {name}: this version of gorpy has no reader for {ending(path)} files.")
    stream: Stream = import_module(f"{_package(path)}.reader").open_table(context, name, path, request)
    return stream


def write_table(stream: Stream, name: str, path: str, request: WriteRequest) -> None:
    if ending(path) in UNWRITABLE:
        raise ResourceError(f"Cannot write {name}: this version of gorpy has no writer for {ending(path)} files.")
    import_module(f"{_package(path)}.writer").write_table(stream, name, path, request)


def _package(path: str) -> str:
    return "gorpy.formats." + PACKAGES.get(os.path.splitext(path.lower())[1], "text")
