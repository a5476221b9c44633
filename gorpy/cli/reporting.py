"""Tell the user of an error, without a traceback."""

from __future__ import annotations

import sys

from gorpy.errors import GorError


def report(error: Exception, with_traceback: bool = False) -> int:
    """Print the error on standard error, and give the exit status."""
    if with_traceback:
        import traceback

        traceback.print_exception(error)
    if isinstance(error, MemoryError):
        error = GorError("There is not enough memory for this query.")
    elif isinstance(error, RecursionError):
        error = GorError("The query is nested too deep.")
    elif not isinstance(error, GorError):
        error = GorError(f"Internal error: {error!r}.", "This is a fault in gorpy. -stacktrace shows where it lies.")
    assert isinstance(error, GorError)
    print(error.report(), file=sys.stderr)
    return error.status
