"""Open a BAM file."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

from gorpy.data.arrays import Ints
from gorpy.errors import DataError
from gorpy.execution.stream import Stream
from gorpy.formats.bam.header import BamHeader, read_header
from gorpy.formats.bam.records import BamDecoder, alignment_schema, cut_records
from gorpy.formats.base.context import FileContext
from gorpy.formats.base.input_file import InputFile, OffsetSpan
from gorpy.formats.base.planning import StretchPlanner
from gorpy.formats.base.ranges import in_range, with_human_names
from gorpy.formats.base.request import ReadRequest
from gorpy.formats.bgzf.blocks import check_end, is_bgzf, read_at, virtual_offset
from gorpy.formats.bgzf.index import BinIndex, find_index
from gorpy.formats.bgzf.pieces import BlockGroup, RecordPiece, pieces, piped_groups, planned_groups, without_first
from gorpy.formats.bgzf.records import RecordFormat, batch_of, open_records
from gorpy.genome.names import add_prefix_if_human

PIECE_SCALE = 2  # records are long and mostly stay undecoded, so it takes more bytes to hide Python's share

Pieces = Iterator[Callable[[], "RecordPiece[Ints]"]]


def open_table(context: FileContext, name: str, path: str, request: ReadRequest) -> Stream:
    """Open the BAM file at a path as a stream of its mapped reads."""
    return open_file(context, InputFile(context, name, path), request)


def header_of(file: InputFile) -> BamHeader:
    """Read a BAM file's header, after checking that the file is block-gzipped."""
    if not is_bgzf(file):
        raise DataError(f"{file.name} is not a BAM file: it is {'not block-gzipped' if file.size else 'empty'}.")
    return read_header(file.name, partial(read_at, file, 0))


def whole_span(file: InputFile, header: BamHeader) -> OffsetSpan:
    """Return the virtual offsets between which all of a BAM file's records lie."""
    return virtual_offset(file, header.size), file.size << 16


def stored_index(
    context: FileContext, file: InputFile, header: BamHeader, start: int, given: str | None
) -> BinIndex | None:
    """Load the file's .bai or .csi, or the `given` index; None if it has none. Its records begin at `start`."""
    stored = find_index(context, file, given, (".bai", ".csi"))
    return BinIndex(stored, file).bind(header.names, start, partial(_first_name, header), True) if stored else None


def planned_records(file: InputFile, planner: StretchPlanner, piece_bytes: int) -> Pieces:
    """Return the calls that each inflate a piece of whole records, from the spans that the planner chooses."""
    return pieces(file.name, planned_groups(file, planner, PIECE_SCALE * piece_bytes), cut_records)


def open_file(context: FileContext, file: InputFile, request: ReadRequest) -> Stream:
    """Return a stream of an open BAM file's mapped reads, in genomic order and within the requested range."""
    request, header = with_human_names(request), header_of(file)
    whole = whole_span(file, header)
    index = stored_index(context, file, header, whole[0], request.index_file)
    if index is None:
        check_end(file)
    records = RecordFormat(".bam", cut_records, lambda renaming: BamDecoder(file.name, header, renaming).rows)
    larger = request._replace(piece_bytes=PIECE_SCALE * request.piece_bytes)
    tasks, planner = open_records(context, file, records, whole, index, larger)
    stream = Stream(context, alignment_schema(header, request.renaming), tasks, planner)
    return in_range(stream, file.name, planner, request, has_reads=True)


def open_piped(context: FileContext, name: str, read: Callable[[int], bytes]) -> Stream:
    """Return a stream of the mapped reads of BAM from a pipe, in the order in which they come."""
    header, records = piped_records(name, read)
    decoder = BamDecoder(name, header, add_prefix_if_human)
    schema = alignment_schema(header, add_prefix_if_human)
    return Stream(context, schema, (partial(batch_of, decoder.rows, each) for each in records))


def piped_records(name: str, read: Callable[[int], bytes]) -> tuple[BamHeader, Pieces]:
    """Read BAM's header from a pipe, and return it with the calls that each inflate a piece of whole records."""
    groups, first, content = piped_groups(name, read), list[BlockGroup](), bytearray()

    def start(count: int) -> bytes:
        while len(content) < count and (group := next(groups, None)):
            first.append(group)
            content.extend(b"".join(blocks.content(name) for blocks in group.runs))
        return bytes(content)

    header = read_header(name, start)
    return header, pieces(name, without_first(chain(first, groups), header.size), cut_records)


def _first_name(header: BamHeader, content: bytes) -> bytes | None:
    number = int.from_bytes(content[4:8], "little", signed=True) if content else -1
    if number == -1:
        return None
    return header.names[number] if 0 <= number < len(header.names) else b"\t"
