"""Show rows on a terminal: aligned, cut to its width, and a screen at a time."""

from __future__ import annotations

import re
import shutil
import sys
import termios
import tty
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import islice
from os import read

from prompt_toolkit.utils import get_cwidth

from gorpy.errors import excerpt
from gorpy.execution.stream import Stream

BOLD, DIM, REVERSE, PLAIN = "\x1b[1m", "\x1b[2m", "\x1b[7m", "\x1b[0m"
GAP, MIN_WIDTH, MAX_COLUMNS = 2, 14, 200
NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|NaN|NA|\.|"


class Pager:
    """A display of a stream's rows, a screen at a time. It reads only as many rows as are looked at.

    `count` is the number of rows shown so far, and `has_more` says whether any were left.
    """

    def __init__(self, output_guard: Callable[[], AbstractContextManager[None]]) -> None:
        self._output_guard, self.count, self.has_more = output_guard, 0, False

    def show(self, stream: Stream) -> None:
        """Print the rows a page at a time. If the input is a terminal, wait for a key between pages."""
        names, rows = [excerpt(name) for name in stream.schema.names], _rows(stream)
        page: list[list[str]] = []
        pauses = sys.stdin.isatty()
        while True:
            width, height = shutil.get_terminal_size()
            size = max(height - 4, 3)
            page += islice(rows, size + 1 - len(page))
            with self._output_guard():
                print(*aligned(names, page[:size], width), sep="\n", flush=True)
                self.count, page = self.count + len(page[:size]), page[size:]
                self.has_more = bool(page)
                if not page or (pauses and not self._goes_on()):
                    return

    def _goes_on(self) -> bool:
        descriptor = sys.stdin.fileno()
        modes = termios.tcgetattr(descriptor)
        try:
            tty.setcbreak(descriptor)
            print(f"{REVERSE} {self.count:,} rows. Space: more, q: stop {PLAIN}", end="", flush=True)
            return read(descriptor, 16) in (b" ", b"\n", b"\r", b"\x1b[B", b"\x1b[6~")
        finally:
            termios.tcsetattr(descriptor, termios.TCSADRAIN, modes)
            print("\r\x1b[K", end="", flush=True)


def _rows(stream: Stream) -> Iterator[list[str]]:
    for batch in stream.batches():
        lines = batch.printed_rows()
        for row in range(batch.size):
            yield [excerpt(cell, 400) for cell in lines[row].split(b"\t", MAX_COLUMNS)[:MAX_COLUMNS]]


def aligned(names: Sequence[str], rows: Sequence[Sequence[str]], room: int) -> list[str]:
    """Lay out a header and rows as aligned lines of at most `room` characters.

    The widest columns are cut first. Those that still do not fit are named in a last line.
    """
    columns = [[row[at] if at < len(row) else "" for row in rows] for at in range(min(len(names), MAX_COLUMNS))]
    wanted = [max(map(get_cwidth, [name, *cells])) for name, cells in zip(names, columns, strict=False)]
    count = len(wanted)
    while count > 1 and sum(min(width, MIN_WIDTH) + GAP for width in wanted[:count]) - GAP > room:
        count -= 1
    fitting = (
        max_width
        for max_width in range(room, 0, -1)
        if sum(min(w, max_width) + GAP for w in wanted[:count]) - GAP <= room
    )
    max_width = next(fitting, 1)
    widths = [min(width, max_width) for width in wanted[:count]]
    are_numbers = [all(re.fullmatch(NUMBER, cell) for cell in cells) for cells in columns[:count]]

    def line(cells: Sequence[str]) -> str:
        return (" " * GAP).join(map(_fitted, [*cells, *[""] * count], widths, are_numbers)).rstrip()

    lines = [BOLD + line(names) + PLAIN, *map(line, rows)]
    if count < len(names):
        lines.append(
            DIM
            + _fitted(f"{len(names) - count} more column(s): {', '.join(names[count:][:99])}", room).rstrip()
            + PLAIN
        )
    return lines


def _fitted(text: str, width: int, is_right: bool = False) -> str:
    if get_cwidth(text) > width:
        text = text[: width - 1]
        while get_cwidth(text) >= width:
            text = text[:-1]
        text += "…"
    padding = " " * (width - get_cwidth(text))
    return padding + text if is_right else text + padding
