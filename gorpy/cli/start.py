"""The programs' entry points. They set up the process before NumPy loads: start-up is most of a small query."""

from __future__ import annotations

import gc
import signal
import sys
from importlib import import_module

from gorpy.session.process import tune_process
from gorpy.stopping import INTERRUPTED_STATUS, STOP_SIGNALS, end_process, is_stopping, stop_on_signals

BROKEN_PIPE_STATUS = 141


def gorpipe() -> None:
    """Run the gorpipe program, and end the process."""
    _run("gorpipe")


def gorshell() -> None:
    """Run the gorshell program, and end the process."""
    _run("gorshell")


def tool() -> None:
    """Run the gorpy tool, or the subcommand that is a program of its own, and end the process."""
    if sys.argv[1:2] in (["samql"], ["gmql"], ["lake"], ["rma"], ["serve"]):
        _run(sys.argv.pop(1))
    else:
        _run("gorpy")


def _run(program: str) -> None:
    try:
        # The shell takes Ctrl-C to cancel a query, and the server has an orderly way of its own to stop its jobs.
        signals = (signal.SIGTERM, signal.SIGHUP) if program == "gorshell" else STOP_SIGNALS
        stop_on_signals(signals, enforced=program != "serve")
        tune_process()
        gc.disable()
        main = import_module(f"gorpy.cli.{program}").main
        gc.freeze()
        gc.set_threshold(20_000)  # batches hold no cycles
        gc.enable()
        status = main(sys.argv[1:])
        sys.stdout.flush()
        sys.stderr.flush()
        end_process(status)  # every file is closed by now, and tearing down the interpreter is slow
    except KeyboardInterrupt:
        end_process(INTERRUPTED_STATUS)
    except BrokenPipeError:
        end_process(BROKEN_PIPE_STATUS)
    except Exception:
        if not is_stopping():
            raise
        end_process(INTERRUPTED_STATUS)
