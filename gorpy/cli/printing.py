"""Print a stream on standard output."""

from __future__ import annotations

import fcntl
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any

from gorpy.data.batch import Batch
from gorpy.data.schema import NoRows
from gorpy.errors import ResourceError
from gorpy.execution.context import Settings
from gorpy.execution.inference import typed
from gorpy.execution.stream import Stream
from gorpy.formats.base.nor_columns import with_hidden
from gorpy.kernels.text.building import side_by_side
from gorpy.kernels.text.cells import Text
from gorpy.language.scanning import as_bytes
from gorpy.session.run import Run

Aside = Callable[[], AbstractContextManager[None]]

STANDARD_OUTPUT = 1
GREEN, YELLOW, PURPLE, CYAN = 32, 33, 35, 36
TYPE_COLOURS = {"S": GREEN, "I": CYAN, "D": PURPLE, "L": YELLOW}


def write_out(content: Any, aside: Aside = nullcontext) -> None:
    view = memoryview(content)
    try:
        with aside():
            while view:
                view = view[os.write(STANDARD_OUTPUT, view) :]
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ResourceError(f"Cannot write to standard output: {error.strerror}.") from error


@contextmanager
def watched(settings: Settings, profiles: bool = False) -> Iterator[tuple[Run, Aside]]:
    """A run, and what its output must be written in. On a terminal, standard error shows its progress."""
    if not (profiles or sys.stderr.isatty()):
        with Run(settings) as run:
            yield run, nullcontext
        return

    from gorpy.cli.watching import Progress, profile
    from gorpy.execution.tracing import Trace

    run = Run(settings, trace=(trace := Trace(profiles)))
    progress = Progress(trace, run.genome)
    with progress.shown() if sys.stderr.isatty() else nullcontext(), run:
        yield run, progress.aside if sys.stdout.isatty() else nullcontext
    if profiles:
        print(profile(trace, time.monotonic() - run.started), file=sys.stderr)


def visible(stream: Stream) -> Stream:
    """A NOR table with no columns left shows its hidden ones, and so does that of META."""
    schema = stream.schema
    if schema.genomic or (schema.names and not schema.notes.shown_as):
        return stream
    wider = with_hidden(stream)
    wider.schema.names[:2] = schema.notes.shown_as or wider.schema.names[:2]
    return wider


def widen_pipe() -> None:
    with suppress(OSError, AttributeError):  # on Linux, a larger pipe means fewer switches between processes
        fcntl.fcntl(STANDARD_OUTPUT, fcntl.F_SETPIPE_SZ, 1 << 20)


def print_table(stream: Stream, mark: bool, aside: Aside = nullcontext) -> None:
    """`mark` puts # before the header."""
    widen_pipe()
    stream = visible(stream)
    write_out(as_bytes("#" * mark + "\t".join(stream.schema.names) + "\n"), aside)
    for lines in stream.each(lambda batch: batch.lines().content()):
        write_out(lines, aside)


def print_in_colour(stream: Stream, mark: bool, by_type: bool, aside: Aside = nullcontext) -> None:
    stream = typed(visible(stream)) if by_type else visible(stream)
    names = stream.schema.names
    colours = [(GREEN, PURPLE, CYAN, YELLOW)[column % 4] for column in range(len(names))]
    if by_type:
        with suppress(NoRows):
            colours = [TYPE_COLOURS[stream.schema.type_of(column).letter] for column in range(len(names))]
    write_out(_painter(colours, 4)(Batch.of([[as_bytes(name) for name in ["#" * mark + names[0], *names[1:]]]])), aside)
    for lines in stream.each(_painter(colours, 0)):
        write_out(lines, aside)


def _painter(colours: list[int], style: int) -> Callable[[Batch], Any]:
    def paint(batch: Batch) -> Any:
        pieces = []
        for column, colour in enumerate(colours):
            opening = Text.constant(b"\x1b[%d;%dm" % (style, colour), batch.size)
            pieces += [opening, batch.text(column), Text.constant(b"\x1b[0m\t", batch.size)]
        return side_by_side(pieces, False).content()

    return paint
