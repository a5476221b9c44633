"""Open a BCF file. htslib prints its records as VCF."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import partial

from gorpy.errors import DataError
from gorpy.formats.bgzf.blocks import check_end, is_bgzf, read_at, virtual_offset
from gorpy.formats.bgzf.index import BinIndex, find_index
from gorpy.formats.files import MOST_LINE_BYTES, InputFile
from gorpy.formats.htslib import ByRegions, Region, bed_file, converted, local_path, viewing
from gorpy.formats.ranged import in_range, with_human_names
from gorpy.formats.request import ReadRequest
from gorpy.formats.text.reader import open_file, open_pipe
from gorpy.streams.context import Context
from gorpy.streams.stream import Stream, Task

VIEW = ["bcftools", "--no-version"]


def open_table(context: Context, name: str, path: str, request: ReadRequest) -> Stream:
    file = InputFile(context, name, path)
    path = local_path(context, file, "BCF")
    index = find_index(context, file, request.index_file, (".csi",)) if is_bgzf(file) and request.genomic else None
    if index is None:
        if is_bgzf(file):
            check_end(file)
        return open_file(context, converted(context, name, [*VIEW, path]), ".vcf", request)
    request = with_human_names(request)
    whole = request._replace(range=None)

    def read(regions: list[Region]) -> Iterator[Task]:
        indexed = f"{path}##idx##{os.path.abspath(context.files.local(index.name, index.path))}"
        with bed_file(regions) as bed, viewing(context, name, [*VIEW, "-R", bed, indexed]) as output:
            yield from open_pipe(context, name, partial(os.read, output.fileno()), whole, ".vcf")[0].tasks()

    assert request.renaming
    source = ByRegions(_chromosomes(file, index), request.renaming, read)
    header = open_file(context, converted(context, name, [*VIEW, "-h", path]), ".vcf", whole).header
    return in_range(Stream(context, header, source.tasks(), source), name, source, request)


def _chromosomes(file: InputFile, index: InputFile) -> list[bytes]:
    """Those that have records. A record names its contig by the number that the header gives it."""
    start = read_at(file, 0, 9)
    size = 9 + int.from_bytes(start[5:], "little")
    if start[:3] != b"BCF" or size > MOST_LINE_BYTES:
        raise DataError(f"{file.name} is not a BCF file.")
    numbered = {}
    for place, line in enumerate(re.findall(rb"(?m)^##contig=<(.*)>", read_at(file, 0, size))):
        fields = dict(re.findall(rb"(?:^|,)(ID|IDX)=([^,]*)", line))
        numbered[int(fields[b"IDX"][:7]) if fields.get(b"IDX", b"").isdigit() else place] = fields.get(b"ID", b"")
    names = [numbered.get(number, b"") for number in range(max(numbered, default=-1) + 1)]
    bound = BinIndex(index, file).bind(names, virtual_offset(file, size), partial(_first_name, numbered), False)
    return bound.runs().names


def _first_name(names: dict[int, bytes], content: bytes) -> bytes | None:
    return names.get(int.from_bytes(content[8:12], "little"), b"") if content else None
