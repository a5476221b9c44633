"""Let a stream be opened again, unless its rows come through a pipe."""

from __future__ import annotations

from collections.abc import Callable

from gorpy.execution.stream import Stream
from gorpy.formats.base.context import FileContext


def reopenable(context: FileContext, open_stream: Callable[[], Stream]) -> Stream:
    """Open a stream by this call, and make the call its `reopen` unless that has opened a pipe."""
    pipes = context.files.pipes_opened
    stream = open_stream()
    stream.reopen = open_stream if context.files.pipes_opened == pipes else None
    return stream
