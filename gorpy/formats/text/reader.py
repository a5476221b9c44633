"""Open a text table."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterator
from functools import partial

from gorpy.errors import DataError
from gorpy.formats.files import InputFile, cannot_read
from gorpy.formats.nor_columns import without_hidden
from gorpy.formats.registry import ending
from gorpy.formats.renaming import Answering, renamed
from gorpy.formats.request import ReadRequest, add_prefix_if_human
from gorpy.formats.scan import only_within
from gorpy.formats.text import chunks
from gorpy.formats.text.dialects import Dialect, HeaderRule, dialect_of
from gorpy.formats.text.order_index import order_index
from gorpy.formats.text.plain import PlainText, stored_pieces
from gorpy.formats.text.sequential import Encoded, chunk_pieces, chunk_tasks
from gorpy.formats.text.top import Top, read_top, without_mark
from gorpy.streams.batch import Batch
from gorpy.streams.context import Context
from gorpy.streams.header import Header, clean_names
from gorpy.streams.lines import LineRules
from gorpy.streams.seeker import Seeker
from gorpy.streams.stream import Stream, Task


def open_table(context: Context, name: str, path: str, request: ReadRequest) -> Stream:
    if not os.path.isfile(path):
        try:
            descriptor = os.open(path, os.O_RDONLY)
        except OSError as error:
            raise cannot_read(name, path, error) from error
        context.resources.callback(os.close, descriptor)
        return open_pipe(context, name, descriptor, request)[0]
    file = InputFile(context, name, path)
    dialect = dialect_of(path, request)
    request = _with_renaming(request, dialect)
    is_gzip = file.read(0, 2) == chunks.GZIP_START

    def fresh_top() -> Top:
        return _top(name, chunks.gzip_reader(file) if is_gzip else chunks.reader_of(file), dialect, request)

    top = fresh_top()
    rules = _rules(top, dialect, request)
    source: PlainText | Encoded
    if not (is_gzip or dialect.is_csv or rules.keep_blank):
        pieces = partial(stored_pieces, file, top.offset, rules)
        source = PlainText(file, top.offset, rules, request, partial(order_index, context, file, ending(path), pieces))
    elif request.genomic:
        index = partial(order_index, context, file, ending(path), lambda: chunk_pieces(name, fresh_top(), rules))
        source = Encoded(context, name, top, rules, request, index)
    else:
        return _table(context, top, chunk_tasks(name, top, rules), Seeker(), request)
    stream = _table(context, top, source.tasks(), source if request.genomic else Seeker(), request)
    if request.range is None:
        if isinstance(source, PlainText) and request.genomic and not request.renaming and not dialect.names:
            stream.stored_lines = source.raw_tasks()
        return stream
    if not source.verify():
        deque(stream.in_order().batches(), 0)  # to fail at the row that is at fault
        raise DataError(f"{name} was changed while it was being read.")
    within = request.range.settled(source.has)
    source.restrict(within)
    if request.renaming is add_prefix_if_human:
        stream.seeker = Answering(stream.seeker, add_prefix_if_human)
    return only_within(stream, within)


def open_pipe(context: Context, name: str, descriptor: int, request: ReadRequest) -> tuple[Stream, bool]:
    """The rows as they come, and whether the header started with #. A range reads them all, and checks their order."""
    dialect = dialect_of(name, request)
    request = _with_renaming(request, dialect)
    top = _top(name, chunks.pipe_reader(name, descriptor), dialect, request)
    stream = _table(context, top, chunk_tasks(name, top, _rules(top, dialect, request)), Seeker(), request)
    return only_within(stream.in_order(), request.range) if request.range else stream, top.is_marked


def _with_renaming(request: ReadRequest, dialect: Dialect) -> ReadRequest:
    if dialect.header is not HeaderRule.VCF or request.renaming:
        return request
    within = request.range and request.range._replace(chromosome=add_prefix_if_human(request.range.chromosome))
    return request._replace(renaming=add_prefix_if_human, range=within)


def _top(name: str, read: chunks.Read, dialect: Dialect, request: ReadRequest) -> Top:
    offset, lines = without_mark(name, chunks.whole_lines(name, read, request.piece_bytes))
    top = read_top(name, chunks.from_csv(name, lines) if dialect.is_csv else lines, offset, dialect, request.genomic)
    return top._replace(chunks=chunks.without_final_blanks(top.chunks)) if len(top.names) == 1 else top


def _rules(top: Top, dialect: Dialect, request: ReadRequest) -> LineRules:
    keep_blank = len(top.names) == 1 and not request.skip_blank
    return LineRules(len(top.names), request.genomic, dialect.skipped, keep_blank, request.fill_short)


def _table(context: Context, top: Top, tasks: Iterator[Task], seeker: Seeker, request: ReadRequest) -> Stream:
    stream = Stream(context, Header(clean_names(top.names), request.genomic), tasks, seeker)
    if not request.genomic:
        return without_hidden(stream)
    stream = stream.transform(stream.header, Batch.located)
    return stream.transform(stream.header, partial(renamed, renaming=request.renaming)) if request.renaming else stream
