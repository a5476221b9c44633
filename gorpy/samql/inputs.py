"""Open SAM, BAM or CRAM, as its first bytes say."""

from __future__ import annotations

import re
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import NamedTuple

from gorpy.data.arrays import Ints
from gorpy.errors import DataError, ResourceError
from gorpy.execution.stream import BATCH_BYTES
from gorpy.formats.bam import reader as bam
from gorpy.formats.bam.header import BamHeader
from gorpy.formats.base.context import FileContext
from gorpy.formats.base.input_file import InputFile
from gorpy.formats.base.planning import RunPlanner
from gorpy.formats.base.request import ReadRequest
from gorpy.formats.bgzf.blocks import MAX_BYTES, check_end, is_bgzf
from gorpy.formats.bgzf.pieces import RecordPiece
from gorpy.formats.text import chunks
from gorpy.formats.text.top import strip_byte_order_mark
from gorpy.kernels.text.cells import Text, padded
from gorpy.kernels.text.splitting import count_lines, split_lines, tidy
from gorpy.samql.headers import parse_sam_header
from gorpy.samql.places import Area, AreaPlanner
from gorpy.samql.records import BamRecords, ReadRecords, SamRecords
from gorpy.stopping import cleaned_up
from gorpy.storage.files import reading

STANDARD_INPUT = "-"


class Reads(NamedTuple):
    """An open input: its header, and for each batch of its records a call that decodes them."""

    header: BamHeader
    pieces: Iterator[Callable[[], ReadRecords]]


class ReadOptions(NamedTuple):
    """The options for opening an input: the areas that are needed, or None for all, and how it is to be decoded."""

    areas: list[Area] | None
    is_binary: bool  # SAM is to be turned into BAM
    reference: str | None  # of a CRAM file


def is_file(context: FileContext, name: str) -> bool:
    """Say whether an input is a regular file. Otherwise it is a pipe, which can be opened only once."""
    return name != STANDARD_INPUT and context.files.status(name, context.path(name)).is_file


def open_reads(context: FileContext, name: str, options: ReadOptions) -> Reads:
    """Open a file or a pipe of SAM, BAM or CRAM. Of an indexed BAM file, only the wanted areas are read."""
    file = InputFile(context, name, context.path(name)) if is_file(context, name) else None
    start, read = _peeked(name, chunks.reader_of(file) if file else _pipe(context, name))
    name = "standard input" if name == STANDARD_INPUT else name
    if not start:  # on a pipe, this is what a program leaves that has failed
        raise DataError(f"{name} is empty.")
    if file and is_bgzf(file):
        check_end(file)
    if start.startswith(chunks.GZIP_START):
        with suppress(zlib.error):
            start = zlib.decompressobj(31).decompress(start, 4)
    if start.startswith(b"BAM\1"):
        return _stored(context, file, options.areas) if file else _binary(name, *bam.piped_records(name, read))
    if start.startswith(b"CRAM") or options.is_binary:
        return _converted(context, file or _spooled(context, name, read), start.startswith(b"CRAM"), options.reference)
    return _text(name, chunks.pipe_reader(name, read))


def _pipe(context: FileContext, name: str) -> chunks.Read:
    with reading(name, name):
        pipe = open(0 if name == STANDARD_INPUT else context.path(name), "rb", closefd=name != STANDARD_INPUT)  # noqa: SIM115
    return context.resources.enter_context(pipe).read


def _peeked(name: str, read: chunks.Read) -> tuple[bytes, chunks.Read]:
    with reading(name, name):
        put_back = [read(MAX_BYTES)]
    return put_back[0], lambda count: put_back.pop() if put_back else read(count)


def _spooled(context: FileContext, name: str, read: chunks.Read) -> InputFile:
    """Copy a pipe to a temporary file, for htslib."""
    try:
        file = tempfile.NamedTemporaryFile()  # noqa: SIM115
        context.resources.enter_context(cleaned_up(file.close))
        with open(file.name, "wb") as copy:  # closed here, where a full disk is reported
            copy.writelines(iter(partial(read, BATCH_BYTES), b""))
    except OSError as error:
        raise ResourceError(f"Cannot copy {name} into {tempfile.gettempdir()}: {error.strerror}.") from error
    spooled = InputFile(context, name, file.name)
    if is_bgzf(spooled):
        check_end(spooled)
    return spooled


def _stored(context: FileContext, file: InputFile, areas: list[Area] | None) -> Reads:
    header = bam.header_of(file)
    whole = bam.whole_span(file, header)
    index = None if areas is None else bam.stored_index(context, file, header, whole[0], None)
    planner = AreaPlanner(index, areas) if index and areas is not None else RunPlanner(whole, ReadRequest(False), None)
    return _binary(file.name, header, bam.planned_records(file, planner, BATCH_BYTES))


def _binary(name: str, header: BamHeader, pieces: Iterator[Callable[[], RecordPiece[Ints]]]) -> Reads:
    names = Text.of([b"*", *header.names])

    def records(make: Callable[[], RecordPiece[Ints]]) -> ReadRecords:
        piece = make()
        return BamRecords(name, names, piece.data, piece.found)

    return Reads(header, (partial(records, make) for make in pieces))


def _converted(context: FileContext, file: InputFile, is_cram: bool, reference: str | None) -> Reads:
    from gorpy.formats.base.htslib import local_path, run_view
    from gorpy.formats.cram import reader as cram
    from gorpy.formats.cram.reference import reference_path

    words = ["samtools", "-u", "--no-PG", "-@", str(context.workers.count - 1)]
    if is_cram:
        words += ["-T", reference_path(context, file, cram.header_of(context, file), reference)]
    headers = []

    def pieces() -> Iterator[Callable[[], RecordPiece[Ints]] | None]:
        with run_view(context, file.name, [*words, local_path(context, file, "CRAM" if is_cram else "SAM")]) as output:
            header, records = bam.piped_records(file.name, output.read)
            headers.append(header)
            yield None
            yield from records

    next(running := pieces())
    return _binary(file.name, headers[0], filter(None, running))


def _text(name: str, read: chunks.Read) -> Reads:
    lines, above, first = strip_byte_order_mark(name, chunks.whole_lines(name, read, BATCH_BYTES))[1], [], b""
    for chunk in lines:
        found = re.match(rb"(?:@.*\n|\r?\n)*+", chunk)
        above.append(found[0] if found else b"")
        if first := chunk[len(above[-1]) :]:
            break

    def records(chunk: bytes, line: int) -> ReadRecords:
        data, size, offsets = tidy(padded(chunk), len(chunk), 1, False, Text.of([]))
        text = Text(data, split_lines(data, size), len(offsets))
        return SamRecords(text, lambda row: f"{name}, line {line + count_lines(chunk, offsets[row])}")

    def pieces() -> Iterator[Callable[[], ReadRecords]]:
        line = 1 + sum(each.count(b"\n") for each in above)
        for chunk in filter(None, chain([first], lines)):
            yield partial(records, chunk, line)
            line += count_lines(chunk, len(chunk))

    return Reads(parse_sam_header(name, b"".join(above)), pieces())
