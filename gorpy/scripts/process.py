"""Set up a process that runs queries. It must be done before NumPy loads."""

from __future__ import annotations

import ctypes
import os

# Touching fresh pages costs as much as parsing them. So glibc is to keep what is freed, in one heap for all threads.
# It grows in large steps, since each step stalls the other threads.
M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -2, -3, -8
MALLOC_OPTIONS = {M_TRIM_THRESHOLD: 128 << 20, M_TOP_PAD: 16 << 20, M_MMAP_THRESHOLD: 32 << 20, M_ARENA_MAX: 1}


def tune_process() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # starting its threads takes a fifth of NumPy's import
    os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")  # in a VM, fresh huge pages can double a sort's time
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        for option, value in MALLOC_OPTIONS.items():
            mallopt(option, value)


def become_worker(parent: int) -> None:
    """Ctrl-C is for the parent to act on; and a worker does not outlive a parent that was killed."""
    import signal
    import threading
    import time

    def follow() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    tune_process()
    signal.signal(signal.SIGINT, lambda *_: None)
    threading.Thread(target=follow, daemon=True).start()
