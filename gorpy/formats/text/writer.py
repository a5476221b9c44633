"""Write a table as text: tab-separated or CSV, plain or block-gzipped."""

from __future__ import annotations

import re
import struct
from typing import Any

from gorpy.errors import ParsingError
from gorpy.formats.output import new_table
from gorpy.formats.registry import ending
from gorpy.formats.request import WriteRequest
from gorpy.formats.text.chunks import BGZF_END
from gorpy.streams.batch import Batch
from gorpy.streams.stream import Stream

BGZF_BLOCK_BYTES = 0xFF00


def write_table(stream: Stream, name: str, path: str, request: WriteRequest) -> None:
    if request._replace(level=1, md5=False) != WriteRequest():
        raise ParsingError(f"-i, -card, -tags, -maxseg and -inferschema are for .gorz files, and {name} is not one.")
    is_csv, is_zipped = ending(path) == ".csv", path.lower().endswith((".gz", ".bgz"))

    def encoded(lines: Any) -> Any:
        lines = _as_csv(bytes(lines)) if is_csv else lines
        return _bgzf_blocks(memoryview(lines), request.level) if is_zipped else lines

    def encoded_rows(batch: Batch) -> Any:
        return encoded(batch.lines().content())

    with new_table(name, path, request.md5) as output:
        header = ("" if is_csv else "#") + "\t".join(stream.header.names) + "\n"
        output.write(encoded(header.encode(errors="surrogateescape")))
        for content in stream.each(encoded_rows):
            output.write(content)
        output.write(BGZF_END if is_zipped else b"")
        if request.md5:
            output.side_files[".md5"] = output.md5.encode()


def _as_csv(lines: bytes) -> bytes:
    if b"," in lines or b'"' in lines:
        lines = re.sub(rb'(?<![^\t\n])[^\t\n",]*+[",][^\t\n]*', rb'"\g<0>"', lines.replace(b'"', b'""'))
    if lines.startswith(b"\t") or b"\n\t" in lines:  # a row of empty cells must not read back as a blank line
        lines = re.sub(rb"(?m)^\t+$", rb'""\g<0>', lines)
    return lines.replace(b"\t", b",")


def _bgzf_blocks(content: memoryview, level: int) -> bytes:
    import deflate

    blocks: list[bytes | bytearray] = []
    for start in range(0, len(content), BGZF_BLOCK_BYTES):
        block = content[start : start + BGZF_BLOCK_BYTES]
        packed = deflate.deflate_compress(block, level)
        blocks += [BGZF_END[:16], struct.pack("<H", len(packed) + 25), packed]
        blocks.append(struct.pack("<II", deflate.crc32(block), len(block)))
    return b"".join(blocks)
