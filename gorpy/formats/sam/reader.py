"""Open a SAM file, which has no index: it is turned into a temporary BAM file."""

from __future__ import annotations

from gorpy.execution.stream import Stream
from gorpy.formats.bam.reader import open_file
from gorpy.formats.base.context import FileContext
from gorpy.formats.base.htslib import converted, local_path
from gorpy.formats.base.input_file import InputFile
from gorpy.formats.base.request import ReadRequest
from gorpy.formats.bgzf.blocks import check_end, is_bgzf


def open_table(context: FileContext, name: str, path: str, request: ReadRequest) -> Stream:
    """Convert a SAM file to a temporary BAM file with samtools, and open that as a stream of reads."""
    if is_bgzf(file := InputFile(context, name, path)):
        check_end(file)
    path = local_path(context, file, "SAM")
    words = ["samtools", "-u", "--no-PG", "-@", str(context.workers.count - 1), path]
    return open_file(context, converted(context, name, words), request)
