"""Set up a process of gorpy's own. It must be done before NumPy loads."""

from __future__ import annotations

import ctypes
import os
import signal
import sys
import threading
import time

from gorpy.language.recursion import MAX_FRAMES
from gorpy.stopping import STOP_SIGNALS, end_process

# Touching fresh pages costs as much as parsing them. So glibc is to keep what is freed, in one heap for all threads.
# It grows in large steps, since each step stalls the other threads.
M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -2, -3, -8
MALLOC_OPTIONS = {M_TRIM_THRESHOLD: 128 << 20, M_TOP_PAD: 16 << 20, M_MMAP_THRESHOLD: 32 << 20, M_ARENA_MAX: 1}
FOLLOWING_SECONDS = 0.05


def tune_process() -> None:
    """Change the process-wide settings that a library must leave alone, but a program may choose."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # starting its threads takes a fifth of NumPy's import
    os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")  # in a VM, fresh huge pages can double a sort's time
    sys.setrecursionlimit(MAX_FRAMES)
    # The programs end without running exit handlers. A tracker then removes the workers' semaphores, and would say so.
    os.environ["PYTHONWARNINGS"] = ",".join(filter(None, [os.environ.get("PYTHONWARNINGS"), "ignore:resource_tracker"]))
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        for option, value in MALLOC_OPTIONS.items():
            mallopt(option, value)


def become_worker(parent: int, lifeline: str | None = None) -> None:
    """Set up a worker, which tidies up and ends once its parent is gone or has removed the file `lifeline`.

    A terminal or a scheduler signals the whole process group. That is for the parent to act on.
    """

    def follow() -> None:
        while os.getppid() == parent and (lifeline is None or os.path.exists(lifeline)):
            time.sleep(FOLLOWING_SECONDS)
        end_process(1)

    tune_process()
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)  # unlike SIG_IGN, a handler is not inherited by CMD's programs
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    threading.Thread(target=follow, daemon=True).start()
