"""The programs' entry points. They set up the process before NumPy loads: start-up is most of a small query."""

from __future__ import annotations

import gc
import os
import sys
from importlib import import_module

from gorpy.scripts.process import tune_process


def gorpipe() -> None:
    _run("gorpipe")


def gorshell() -> None:
    _run("gorshell")


def tool() -> None:
    if sys.argv[1:2] in (["samql"], ["gmql"], ["lake"], ["rma"], ["serve"]):
        _run(sys.argv.pop(1))
    else:
        _run("tool")


def _run(program: str) -> None:
    tune_process()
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
    if multiprocessing := sys.modules.get("multiprocessing.util"):
        multiprocessing._run_finalizers(0)  # or the semaphores of worker processes would be reported as leaked
    sys.stderr.flush()
    os._exit(status)  # every file is closed by now, and tearing down the interpreter is slow
