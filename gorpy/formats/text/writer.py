"""Write a table as text: tab-separated, CSV or VCF; plain or block-gzipped."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from gorpy.errors import DataError, ParsingError
from gorpy.formats.bgzf import blocks
from gorpy.formats.files import InputFile
from gorpy.formats.registry import ending
from gorpy.formats.request import WriteRequest
from gorpy.language.scanning import as_bytes
from gorpy.storage.output import Output, locked, new_table
from gorpy.streams.header import Header
from gorpy.streams.spilling import SpillFile
from gorpy.streams.stream import Stream

VCF_ENDINGS = (".vcf", ".gvcf")
COPIED_BYTES = 1 << 20


def write_table(stream: Stream, name: str, path: str, request: WriteRequest) -> None:
    kind, is_zipped = ending(path), path.lower().endswith((".gz", ".bgz"))
    if request.index_kind == "TABIX" and not (
        is_zipped and stream.header.genomic and kind != ".csv" and request.header
    ):
        raise ParsingError(
            f"-i TABIX needs GOR rows, a header and a name such as x.vcf.gz or x.gor.gz, but got {name}."
        )

    def encoded(lines: Any) -> Any:
        lines = _as_csv(bytes(lines)) if kind == ".csv" else lines
        return blocks.compressed(memoryview(lines), request.level) if is_zipped else lines

    top = encoded(top_of(stream.header, kind, request.prefix)) if request.header else b""
    contents = stream.each(lambda batch: encoded(batch.lines().content()))

    def write(before: Iterable[Any], rows: Iterable[Any]) -> None:
        with new_table(name, path, request.md5, request.is_scratch) as output:
            for content in chain(before, rows, [blocks.END] * is_zipped):
                output.write(content)
            output.add_md5(request.md5)
            if request.index_kind == "TABIX":
                _add_tabix(output, name, kind in VCF_ENDINGS)

    if not request.appends:
        write([top], contents)
        return
    # The file is made anew, so that it is never half extended. The lock is taken only once the rows are in hand.
    spill = SpillFile(stream.context)
    pieces = [spill.write(np.frombuffer(content, np.uint8)) for content in contents]
    with locked(name, path):
        if not os.path.isfile(path) or not os.path.getsize(path):
            write([top], map(spill.read, pieces))
        elif pieces:
            write(_old_content(InputFile(stream.context, name, path), is_zipped, encoded), map(spill.read, pieces))


def _old_content(file: InputFile, is_zipped: bool, encoded: Callable[[bytes], Any]) -> Iterator[Any]:
    """With a last line end, if it lacks one."""
    if is_zipped != blocks.is_bgzf(file) or (not is_zipped and file.read(0, 2) == blocks.END[:2]):
        raise DataError(f"Cannot add rows to {file.name}: it is not {'block-gzipped' if is_zipped else 'plain text'}.")
    last = file.read(file.size - 1, 1)
    if is_zipped:
        blocks.check_end(file)
        final = None
        for final in (each for each in blocks.blocks_from(file, 0, COPIED_BYTES) if each.stop):
            yield final.stored
        last = final.content(file.name)[-1:] if final else b"\n"
    else:
        yield from (file.read(offset, COPIED_BYTES) for offset in range(0, file.size, COPIED_BYTES))
    yield b"" if last == b"\n" else encoded(b"\n")


def top_of(header: Header, kind: str, prefix: bytes | None) -> bytes:
    names = [as_bytes(name) for name in header.names]
    if kind not in VCF_ENDINGS:
        prefix = prefix or b""
        return (b"" if kind == ".csv" or prefix.startswith(b"#") else b"#") + prefix + b"\t".join(names) + b"\n"
    *definitions, own_names = header.notes.vcf() if header.notes.vcf else [b""]
    if names[9:] == [b"VALUES"] and own_names.count(b"\t") == 9:
        names[9] = own_names.rpartition(b"\t")[2]
    above = prefix.removesuffix(b"#").rstrip(b"\n") if prefix else b"\n".join(definitions) or b"##fileformat=VCFv4.2"
    return above + b"\n#" + b"\t".join(names) + b"\n"


def _as_csv(lines: bytes) -> bytes:
    if b"," in lines or b'"' in lines:
        lines = re.sub(rb'(?<![^\t\n])[^\t\n",]*+[",][^\t\n]*', rb'"\g<0>"', lines.replace(b'"', b'""'))
    if lines.startswith(b"\t") or b"\n\t" in lines:  # a row of empty cells must not read back as a blank line
        lines = re.sub(rb"(?m)^\t+$", rb'""\g<0>', lines)
    return lines.replace(b"\t", b",")


def _add_tabix(output: Output, name: str, is_vcf: bool) -> None:
    import tempfile

    import pysam

    pysam.set_verbosity(0)
    columns: dict[str, Any] = {"preset": "vcf"} if is_vcf else {"seq_col": 0, "start_col": 1, "end_col": 1}
    with tempfile.TemporaryDirectory() as folder:
        for kind in (".tbi", ".csi"):  # a .tbi stops at position 2^29
            try:
                pysam.tabix_index(
                    output.flushed_path(), index=os.path.join(folder, kind), csi=kind == ".csi", **columns
                )
            except (OSError, ValueError):
                continue
            with open(os.path.join(folder, kind), "rb") as index:
                output.side_files[kind] = index.read()
            return
    raise DataError(f"Cannot make a tabix index of {name}.", "Are its rows those of a VCF, with no negative position?")
