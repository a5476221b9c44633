"""Choose a file's format by the ending of its name. A format's modules are loaded only when a query needs them."""

from __future__ import annotations

import os
from importlib import import_module

from gorpy.errors import ResourceError
from gorpy.formats.request import ReadRequest, WriteRequest
from gorpy.storage.paths import without_query
from gorpy.streams.batch import Batch
from gorpy.streams.context import Context
from gorpy.streams.header import Header
from gorpy.streams.stream import Stream

# Any other ending is text.
PACKAGES = {".gorz": "gorz", ".norz": "gorz", ".sam.gz": "sam", ".frame": "frame"} | {
    f".{name}": name for name in ("bam", "sam", "cram", "bcf", "parquet", "bgen")
}
BIG_ENDINGS = (".bw", ".bigwig", ".bb", ".bigbed")
PACKAGES |= dict.fromkeys(BIG_ENDINGS, "bigwig")
READ_ENDINGS = (".bam", ".sam", ".cram")
GOR_ONLY = (*READ_ENDINGS, *BIG_ENDINGS, ".bgen")  # NOR gets their rows as GOR does

# Formats that are not plain tables, and must not be taken for text.
UNREADABLE = (".yml", ".pgen")
UNWRITABLE = (*UNREADABLE, *GOR_ONLY, ".gtf", ".gff", ".gff3", ".frame", ".bcf")
# Text that names other files. NOR can write its lines.
LIST_ENDINGS = (".gord", ".gort", ".gorp", ".nord", ".link")


def ending(path: str) -> str:
    """In lower case, and without a last .gz or .bgz."""
    return os.path.splitext(without_query(path).lower().rstrip("/").removesuffix(".gz").removesuffix(".bgz"))[1]


def special_ending(path: str) -> str:
    """The ending, if it means more than a table of text."""
    return ending(path) if ending(path) in (*PACKAGES, *UNWRITABLE, *LIST_ENDINGS) else ""


def open_table(context: Context, name: str, path: str, request: ReadRequest) -> Stream:
    kind, package = ending(path), _package(path)
    if kind in UNREADABLE:
        raise ResourceError(f"Cannot read {name}: a {kind} file is not a table that gorpy reads.")
    if context.trace and request.range:
        context.note(f"{name}: range {request.range.spelt}")
    if context.trace and request.genomic and kind == ".gorz":
        context.note(f"{name}: sought by the keys of its blocks")
    is_borrowed = kind in GOR_ONLY and not request.genomic
    request = request._replace(genomic=True) if is_borrowed else request
    stream: Stream = import_module(f"{package}.reader").open_table(context, name, path, request)
    if not context.expanded.isascii() and package.endswith(("text", "gorz")):
        stream = stream.transform(stream.header, _only_utf8)
    return stream.derive(Header(stream.header.names, False), stream.tasks()) if is_borrowed else stream


def write_table(stream: Stream, name: str, path: str, request: WriteRequest) -> None:
    if ending(path) in UNWRITABLE:
        cure = "BINARYWRITE writes those." if ending(path) in (".bgen", ".pgen") else ""
        raise ResourceError(f"Cannot write {name}: WRITE has no writer for {ending(path)} files.", cure)
    if ending(path) in LIST_ENDINGS and stream.header.genomic:
        raise ResourceError(f"Cannot write {name}: its lines name files, so they must come from NOR.")
    if request.appends and not _package(path).endswith("text"):
        cure = "Add to a folder instead: WRITE -append x.gord, or WRITE -append -d x.parquet."
        raise ResourceError(f"Cannot add rows to {name}: only text can be extended.", cure)
    import_module(f"{_package(path)}.writer").write_table(stream, name, path, request)
    stream.context.files.made(path)
    stream.context.files.is_repeatable &= not request.appends


def _only_utf8(batch: Batch) -> Batch:
    """Cells are bytes. Those in another encoding would never equal the query's accented letters."""
    lines = batch.lines()
    try:
        str(lines.content(), "utf-8")
    except UnicodeDecodeError as error:
        row = int(lines.line_edges().searchsorted(lines.line_edges()[0] + error.start, "right")) - 1
        raise batch.error(row, "This row is not UTF-8 text, as the query is.", "Save the file as UTF-8.") from error
    return batch


def _package(path: str) -> str:
    name = without_query(path).lower().rstrip("/")
    return "gorpy.formats." + PACKAGES.get(".sam.gz" if name.endswith(".sam.gz") else name[name.rfind(".") :], "text")
