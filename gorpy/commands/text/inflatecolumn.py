"""The INFLATECOLUMN command, which undoes DEFLATECOLUMN."""

from __future__ import annotations

import zlib
from base64 import b64decode

from gorpy.commands.declaration import Command
from gorpy.commands.text.deflatecolumn import MARK, with_cells_changed
from gorpy.errors import excerpt
from gorpy.expressions.by_value import Refused
from gorpy.formats.base.input_file import MAX_LINE_BYTES
from gorpy.plan.contract import ROW_WISE


def inflated(cell: str) -> str:
    """Decompress a cell that DEFLATECOLUMN made, refusing a damaged one. Return any other cell unchanged."""
    if not cell.startswith(MARK):
        return cell
    try:
        _, length, packed = cell.split("::")
        stream = zlib.decompressobj()
        content = stream.decompress(b64decode(packed, validate=True), MAX_LINE_BYTES)
        if stream.eof and len(content) == int(length) and b"\t" not in content and b"\n" not in content:
            return content.decode(errors="surrogateescape")
    except (ValueError, zlib.error):
        pass
    raise Refused(f"'{excerpt(cell, 60)}' is not a cell that DEFLATECOLUMN made, or is damaged")


COMMAND = Command(
    "INFLATECOLUMN column",
    "Restore the cells that DEFLATECOLUMN compressed. Others stay as they are.",
    lambda call: with_cells_changed(call, inflated),
    arguments=(1, 1),
    contract=ROW_WISE,
    examples=["gor #genes# | calc Note 'ACGTACGTACGTACGT' | deflatecolumn Note -m 10 | inflatecolumn Note | top 1"],
)
