"""The programs' entry points. They set up the process before NumPy loads: start-up is most of a small query."""

from __future__ import annotations

import gc
import os
import sys
from importlib import import_module

# Freeing one block of this size teaches glibc to keep smaller ones for reuse. Fresh pages cost as much as parsing them.
LARGEST_RECYCLED_BYTES = 31 << 20


def gorpipe() -> None:
    _run("gorpipe")


def gorshell() -> None:
    _run("gorshell")


def tool() -> None:
    _run("tool")


def _run(program: str) -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # starting its threads takes a fifth of NumPy's import
    bytes(LARGEST_RECYCLED_BYTES)
    try:
        gc.disable()
        main = import_module(f"gorpy.cli.{program}").main
        gc.freeze()
        gc.set_threshold(20_000)  # batches hold no cycles
        gc.enable()
        status = main(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:
        status = 141
    sys.stderr.flush()
    os._exit(status)  # every file is closed by now, and tearing down the interpreter is slow
