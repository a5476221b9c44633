"""The LOG command, which reports rows as they pass."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Iterator

from gorpy.commands.call import Call, integer_of
from gorpy.commands.declaration import Command
from gorpy.data.batch import Batch
from gorpy.errors import ResourceError
from gorpy.execution.seeker import ALL_COLUMNS, PassThroughSeeker
from gorpy.execution.stream import Stream
from gorpy.plan.contract import WATCHING
from gorpy.plan.words import Option

LEVELS = {"trace": 5, "debug": 10, "info": 20, "warn": 30, "error": 40}


def log(call: Call) -> Stream:
    """Pass rows on, and report every nth, or with -t one every so many seconds."""
    step = integer_of(call.arguments[0], least=1) if call.arguments else 1
    seconds = call.number("-t", 0, 0, 1e9)
    label = f" - {call.text('-l')}" if call.has("-l") else ""
    write_log = _log_writer(call)

    def batches() -> Iterator[Batch]:
        count, due = 0, 0.0
        for batch in call.stream.batches():
            rows = range(-count % step, batch.size, step)
            if seconds:
                rows = range(1 if time.monotonic() >= due else 0)
                due = time.monotonic() + seconds if rows else due
            if rows:
                lines, free = batch.printed_rows(), _free_megabytes()
                texts = ((count + row, lines[row].decode(errors="replace")) for row in rows)
                write_log("".join(f"Logger 1 ({number}) mem (M): {free}, {text}{label}\n" for number, text in texts))
            count += batch.size
            yield batch

    return call.stream.derive(call.schema, batches(), PassThroughSeeker([call.stream.seeker], ALL_COLUMNS))


def _log_writer(call: Call) -> Callable[[str], object]:
    if (level := call.text("-a")) is not None:
        import logging

        if level.lower() not in LEVELS:
            raise call.misuse(f"-a takes one of {', '.join(LEVELS)}.", call.word("-a"))
        return lambda lines: logging.getLogger("gorpy").log(LEVELS[level.lower()], lines.removesuffix("\n"))
    if (folder := call.context.settings.log_folder) is None:
        return sys.stderr.write

    def append(lines: str) -> None:
        try:
            with open(os.path.join(call.context.path(folder), f"gorpy-{os.getpid()}.log"), "a") as file:
                file.write(lines)
        except OSError as error:
            raise ResourceError(f"Cannot write a log in {folder}: {error.strerror}.") from error

    return append


def _free_megabytes() -> int:
    pages = "SC_AVPHYS_PAGES" if "SC_AVPHYS_PAGES" in os.sysconf_names else "SC_PHYS_PAGES"
    return os.sysconf(pages) * os.sysconf("SC_PAGE_SIZE") >> 20


COMMAND = Command(
    "LOG [n] [options]",
    """Report rows 0, n, 2n and so on, by default every row. The rows pass unchanged.

    The report goes to standard error, or to a .log file in the folder of `gorpipe -logdir`.""",
    log,
    arguments=(0, 1),
    options=[
        Option("-t seconds", "Report one row every so many seconds instead."),
        Option("-l label", "Add this to each line."),
        Option("-a trace|debug|info|warn|error", "Report to Python's logger gorpy, which shows warn and error."),
    ],
    contract=WATCHING,
    examples=["gor #genes# | log 50 -a debug -l genes | top 2"],
)
