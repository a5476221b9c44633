"""Open a SAM file, which has no index: it is turned into a temporary BAM file."""

from __future__ import annotations

from gorpy.formats.bam.reader import open_file
from gorpy.formats.bgzf.blocks import check_end, is_bgzf
from gorpy.formats.files import InputFile
from gorpy.formats.htslib import converted, local_path
from gorpy.formats.request import ReadRequest
from gorpy.streams.context import Context
from gorpy.streams.stream import Stream


def open_table(context: Context, name: str, path: str, request: ReadRequest) -> Stream:
    if is_bgzf(file := InputFile(context, name, path)):
        check_end(file)
    path = local_path(context, file, "SAM")
    words = ["samtools", "-u", "--no-PG", "-@", str(context.workers.count - 1), path]
    return open_file(context, converted(context, name, words), request)
