"""The programs' entry points. They set up the process before NumPy loads: start-up is most of a small query."""

from __future__ import annotations

import ctypes
import gc
import os
import sys
from importlib import import_module

# Touching fresh pages costs as much as parsing them. So glibc is to keep what is freed, in one heap for all threads.
# It grows in large steps, since each step stalls the other threads.
M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -2, -3, -8
MALLOC_OPTIONS = {M_TRIM_THRESHOLD: 128 << 20, M_TOP_PAD: 16 << 20, M_MMAP_THRESHOLD: 32 << 20, M_ARENA_MAX: 1}


def gorpipe() -> None:
    _run("gorpipe")


def gorshell() -> None:
    _run("gorshell")


def tool() -> None:
    _run("tool")


def _run(program: str) -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # starting its threads takes a fifth of NumPy's import
    os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")  # in a VM, fresh huge pages can double a sort's time
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        for option, value in MALLOC_OPTIONS.items():
            mallopt(option, value)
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
