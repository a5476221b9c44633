"""Turn the lines of GTF and GFF into rows that are segments."""

from __future__ import annotations

from collections.abc import Iterator

from gorpy.data.batch import Selection
from gorpy.data.cells import filled
from gorpy.data.lines import LineRules, RawLines
from gorpy.data.parts import Numbers
from gorpy.kernels.text.building import side_by_side
from gorpy.kernels.text.cells import padded
from gorpy.kernels.text.splitting import count_lines, split_lines

RULES = LineRules(9, True, (b"#", b"track ", b"browser "), fill_short=True)
MOVED = Selection([0, 3, 4, 1, 2, 5, 6, 7, 8])


def as_segments(name: str, chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Rewrite chunks of GTF or GFF so that each line starts with its chromosome, 0-based start and end.

    A comment becomes a blank line, so that lines keep their numbers. The sequences at the end are left out.
    """
    line = 1
    for chunk in chunks:
        ends = [at for mark in (b"##FASTA", b">") if (at := (b"\n" + chunk).find(b"\n" + mark)) >= 0]
        if chunk := chunk[: min(ends, default=len(chunk))]:
            yield _converted(name, line, chunk)
            line += count_lines(chunk, len(chunk))
        if ends:
            return


def _converted(name: str, line: int, chunk: bytes) -> bytes:
    data = padded(chunk)
    starts = split_lines(data, len(chunk))
    batch, offsets = RULES.split(
        RawLines(data, len(chunk), lambda at: f"{name}, line {line + starts.searchsorted(at)}")
    )
    if not batch.size:
        return b"\n" * (len(starts) - 1)
    batch = batch.fitted()
    batch = batch.replaced({3: Numbers(batch.integers(3, "start", "GTF and GFF have nine columns, with tabs.") - 1)})
    text = batch.select(MOVED).joined_rows()
    if batch.size < len(starts) - 1:
        text = side_by_side([filled(len(starts) - 1, starts.searchsorted(offsets[: batch.size]), text, b"")])
    content: bytes = text.content().tobytes()
    return content
