from __future__ import annotations

import os
from functools import partial

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command, Option
from gorpy.commands.inputs import file_of, is_gor_dictionary
from gorpy.commands.output._writing import LINK_OPTIONS, PREFIX, filled_in, link_to, prefix_of, writing
from gorpy.commands.sources._options import tag_list
from gorpy.dictionaries.entries import File
from gorpy.errors import ParsingError
from gorpy.formats.links import link_file, read_link
from gorpy.formats.nor_columns import with_hidden
from gorpy.formats.registry import ending, write_table
from gorpy.formats.request import WriteRequest
from gorpy.language.columns import one_column
from gorpy.language.scanning import as_bytes
from gorpy.streams.batch import Selection
from gorpy.streams.header import Header
from gorpy.streams.stream import Stream

FORK = ["#{fork}", "${fork}"]
NEED_HEADER = (".gor", ".gorz", ".nor", ".norz", ".parquet", ".gord")


def write(call: Call) -> Stream:
    column, file = call.column(["-f"], call.header), target(call)
    if column is None and (option := call.word("-r", "-t")):
        raise call.misuse(f"{option.text} needs -f.", option)
    if column is not None and not any(placeholder in file.name for placeholder in FORK):
        raise call.misuse("With -f, the name must hold #{fork}, or there must be a -d.")
    if call.has("-noheader") and ending(file.path) in NEED_HEADER:
        raise ParsingError(f"A {ending(file.path)} file needs its header.", "", call.word("-noheader"))
    request = _request(call)
    if column is None:
        stream = writing(call, call.header, partial(_store, call, call.stream, file, request, None))
        stream.stored_at = file.path
        return stream
    return writing(call, call.header, partial(_store_forks, call, column, file, request))


def _request(call: Call) -> WriteRequest:
    index, card = (call.text("-i") or "NONE").upper(), call.word("-card")
    if index not in ("NONE", "CHROM", "FULL", "TABIX"):
        raise ParsingError(f"-i takes NONE, CHROM, FULL or TABIX, not {call.text('-i')}.", "", call.word("-i"))
    return WriteRequest(
        level=call.integer("-l", 1, 0, 9),
        index_kind=index,
        md5=call.has("-m"),
        tags=call.text("-tags") or "",
        card=card and (card.text, one_column(card, call.header)),
        maxseg=call.has("-maxseg"),
        infer_schema=call.has("-inferschema"),
        header=not call.has("-noheader"),
        appends=call.has("-noheader"),
        prefix=prefix_of(call),
    )


def target(call: Call) -> File:
    folder, link = call.text("-d"), call.word("-link")
    if call.arguments:
        name = file_of(call.context, call.arguments[0]).name
    elif folder is not None:
        name = os.urandom(12).hex() + (ending(folder) or (".gorz" if call.header.genomic else ".nor"))
    elif link:
        linked = link_file(*file_of(call.context, link))
        stem, suffix = os.path.splitext(linked[0].removesuffix(".link"))
        serial = read_link(call.context.files.unnoted(), *linked, must_exist=False).next_serial
        name = f"{stem}/{os.path.basename(stem)}_{serial}-{os.urandom(2).hex()[:3]}{suffix}"
    else:
        raise call.misuse("The name of a file is missing.")
    if folder is not None:
        column = call.column(["-f"], call.header)
        name = "/".join([folder, *([] if column is None else [f"{call.header.names[column]}={FORK[0]}"]), name])
    return File(name, call.context.path(name))


def _store(call: Call, stream: Stream, file: File, request: WriteRequest, fork: bytes | None) -> None:
    if is_gor_dictionary(file) and stream.header.genomic:
        from gorpy.dictionaries.folder import new_folder

        with new_folder(call.context.files, file, stream.header.names, 1) as (part,):
            write_table(stream, *part, request)
    else:
        write_table(stream, *file, request)
    if word := call.word("-link"):
        link = file_of(call.context, word)
        link_to(call, link if fork is None else filled_in(link, FORK, fork), file)


def _store_forks(call: Call, column: int, file: File, request: WriteRequest) -> None:
    from gorpy.commands.output._forks import forks_of

    def store(value: bytes, rows: Stream) -> None:
        rows, own = _without(rows, column, file, request) if call.has("-r") else (rows, request)
        _store(call, rows, filled_in(file, FORK, value), own, value)

    owed = {
        as_bytes(tag): filled_in(file, FORK, as_bytes(tag))
        for word in call.options.get("-t", [])[:1]
        for tag in tag_list(word)
    }
    for value, rows in forks_of(call.stream, column, partial(filled_in, file, FORK)):
        owed.pop(value, None)
        store(value, rows)
    for value in owed:
        store(value, call.stream.derive(call.header, []))


def _without(rows: Stream, column: int, file: File, request: WriteRequest) -> tuple[Stream, WriteRequest]:
    """Rows that lose their chromosome or position become NOR's; but for Parquet, they keep their place as chrN 0."""
    header = rows.header
    kept = [each for each in range(len(header)) if each != column]
    selection, narrower = Selection(kept), header.selected(kept)
    card = request.card and request.card[1] != column and (request.card[0], kept.index(request.card[1]))
    if column >= header.fixed:
        return rows.transform(narrower, lambda batch: batch.select(selection)), request._replace(card=card or None)
    rows = rows.transform(Header(narrower.names, False), lambda batch: batch.select(selection), kept=0)
    if ending(file.path) == ".parquet":
        return rows, request
    rows = with_hidden(rows)
    rows.header.names[:2] = [header.names[0], "posnor"]
    return rows, request._replace(card=(card[0], card[1] + 2) if card else None)


COMMAND = Command(
    "WRITE [options] file",
    """Store the rows in a file, and pass on only the header. The file appears whole or not at all.

    The ending chooses the format: .gorz and .norz are compressed and can be sought; .parquet; .gord is a folder
    dictionary; .vcf keeps the ## lines of the VCF that the rows came from; .csv has commas; anything else is
    tab-separated text. A last .gz or .bgz makes it block-gzipped. In GOR, rows out of order are an error.""",
    write,
    arguments=(0, 1),
    options=[
        Option("-f column", "Fork: a file for each value of the column, which takes the place of #{fork} in the name."),
        Option("-r", "With -f: leave that column out."),
        Option("-t values", "With -f: these get a file even if they have no rows."),
        Option("-d folder", "Write into it; with -f, into folder/Column=value. The file's name may then be left out."),
        Option("-l level", "How hard to compress, from 0 to 9; 1 by default."),
        Option("-m", "Also write file.md5."),
        Option(
            "-i NONE|CHROM|FULL|TABIX",
            "CHROM and FULL give a .gorz a .gori, which only GORpipe needs. TABIX indexes block-gzipped text.",
        ),
        Option("-noheader", "Write no header, and add the rows to the file if it exists."),
        PREFIX,
        *LINK_OPTIONS,
        Option("-c", "Accepted; blocks are never column-packed, and read the same."),
        Option("-card column", "For .gorz and .gord: list the column's values in the .meta, and as the part's tags."),
        Option("-tags a,b", "For .gorz and .gord: give these as the tags instead."),
        Option("-maxseg", "For .gorz: put the longest segment's length in the .meta."),
        Option("-inferschema", "For .gorz: put the types of all rows' columns in the .meta."),
    ],
    needs_order=True,
    examples=[
        "gor <(nor #genes# | select 1,3,4 | sort -c 1,2:n) | verifyorder | write ends.gorz",
        "gor #wgsvars# | write -f PN -r people/#{fork}.parquet",
    ],
)
