"""Tell the user of an error, without a traceback."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable

from gorpy.errors import GorError
from gorpy.stopping import Terminated, is_stopping


def report(error: Exception, with_traceback: bool = False) -> int:
    """Print the error on standard error, and give the exit status."""
    if is_stopping():
        raise Terminated
    if with_traceback:
        import traceback

        traceback.print_exception(error)
    if isinstance(error, MemoryError):
        error = GorError("There is not enough memory for this query.")
    elif isinstance(error, RecursionError):
        error = GorError("The query is nested too deep.")
    elif not isinstance(error, GorError):
        error = GorError(
            f"Internal error: {error!r}.", "This is a fault in gorpy. gorpipe -stacktrace shows where it lies."
        )
    assert isinstance(error, GorError)
    text = error.report()
    if sys.stderr.isatty():  # the family and the carets in red
        text = re.sub(r"(?m)^====.*|^ +\^+$", "\x1b[31m\\g<0>\x1b[0m", text)
    print(text, file=sys.stderr)
    return error.status


def reported(work: Callable[[], object]) -> int:
    """Do a program's work, and give its exit status."""
    try:
        work()
    except BrokenPipeError:
        raise
    except Exception as error:
        return report(error)
    return 0
