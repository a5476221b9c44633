"""Count the processor cores that this process may use."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import suppress

OWN_CGROUPS = "/proc/self/cgroup"
CGROUP_ROOT = "/sys/fs/cgroup"

# Each of a query's threads holds a few batches, and beyond this number they would wait for the interpreter's lock.
MAX_THREADS = 8


def usable_cores() -> int:
    """Return the number of cores that the affinity mask and the cgroups' quotas allow.

    SLURM and taskset limit a process by its affinity; Docker, Kubernetes and systemd do so by a quota.
    """
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([allowed, *(math.ceil(quota) for quota in _quotas())])


def _quotas() -> Iterator[float]:
    """Yield the quota, in cores, of the process's cgroup and of each one above it."""
    for line in _words(OWN_CGROUPS):
        controllers, _, group = line.partition(":")[2].partition(":")
        if not controllers:
            mount, files = CGROUP_ROOT, ["cpu.max"]
        elif "cpu" in controllers.split(","):  # version 1 of cgroups
            mount, files = f"{CGROUP_ROOT}/cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        steps = group.rstrip("/").split("/")
        for depth in range(1, len(steps) + 1):
            words = [word for file in files for word in _words(f"{mount}{'/'.join(steps[:depth])}/{file}")]
            if len(words) == 2 and words[0].isdigit():  # no limit is "max" or -1
                yield int(words[0]) / int(words[1])


def _words(path: str) -> list[str]:
    with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
        return file.read().split()
    return []
