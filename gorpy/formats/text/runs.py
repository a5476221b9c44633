"""Find where each chromosome of a plain text file lies, without reading it all."""

from __future__ import annotations

from collections.abc import Iterator

from gorpy.formats.files import InputFile
from gorpy.kernels.split import bisect_runs

# A stretch up to this size is read whole and bisected in memory.
LEAF_BYTES = 1 << 19

# A chromosome, and where its lines start and stop.
Run = tuple[bytes, int, int]


def find_runs(file: InputFile, start: int) -> list[Run] | None:
    """The runs in stored order, which cover the file from `start` on; None if a chromosome is seen to come twice.

    Lines between two of one chromosome are taken to be of it too. If they are not, the file is out of order, which
    whatever relies on order will find.
    """
    starts: dict[bytes, int] = {}
    last = None
    for name, offset in _explore(file, _row_at(file, start), (None, file.size)):
        if name != last:
            if name in starts:
                return None
            starts[name] = offset if starts else start
            last = name
    return list(zip(starts, starts.values(), [*starts.values(), file.size][1:], strict=True))


def _explore(
    file: InputFile, first: tuple[bytes | None, int], beyond: tuple[bytes | None, int]
) -> Iterator[tuple[bytes, int]]:
    (name, start), stop = first, beyond[1]
    if name is None:
        return
    if name == beyond[0]:
        yield name, start
        return
    middle = _row_at(file, (start + stop) // 2) if stop - start > LEAF_BYTES else beyond
    if middle[1] >= stop:
        yield from ((name, start + offset) for name, offset in bisect_runs(*file.read_spans([(start, stop)])))
    else:
        yield from _explore(file, first, middle)
        yield from _explore(file, middle, beyond)


def _row_at(file: InputFile, offset: int) -> tuple[bytes | None, int]:
    """The chromosome and start of the first line from here on that is not blank or a comment."""
    while (offset := file.line_start(offset)) < file.size:
        line = file.read(offset, 1024)
        if line[0] > ord(" ") and not line.startswith(b"#"):
            return line.partition(b"\n")[0].partition(b"\t")[0], offset
        offset += 1
    return None, file.size
