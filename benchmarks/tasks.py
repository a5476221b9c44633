#!/usr/bin/env python3
"""Time scripts: the gain from two workers, the cache, the cost of a task, and a seek in an object store.

    .venv/bin/python benchmarks/tasks.py

It needs the extra dev. Servers are started on loopback, the data is synthetic, and each first run has an empty cache.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from servers import PROGRAMS, ObjectStore, dask_cluster

BUSY = {
    "in Python": "pgor a.gorz | top 200000 | calc m md5(a) | group chrom -max -sc m",
    "in kernels": "pgor a.gorz | calc c pval(mod(pos,900),700,800,990) | group chrom -avg -fc c",
}


def seconds(query: str, *flags: str, before: tuple[str, ...] = (), is_cached: bool = False) -> float:
    times = []
    for _ in range(3):
        with tempfile.TemporaryDirectory(dir=".") as cache:
            for _ in range(1 + is_cached):
                began = time.perf_counter()
                command = [*before, PROGRAMS / "gorpipe", query, "-cachedir", cache, *flags]
                subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            times.append(time.perf_counter() - began)
    return statistics.median(times)


def task_cost(*flags: str) -> str:
    few, many = (seconds(f"parallel -parts <(norrows {n}) <(gorrow chr1,#{{col:1}})", *flags) for n in (200, 1200))
    return f"{many - few:.1f} ms of wall time for each further task; 200 take {few:.2f} s"


def main() -> None:
    rows = " ".join(f"<(gorrows -p chr{number}:0-400000)" for number in range(1, 21))
    query = f"gor {rows} | calc a random() | calc b random() | write a.gorz"
    subprocess.run([PROGRAMS / "gorpipe", query], check=True, stdout=subprocess.DEVNULL)
    for name, query in BUSY.items():
        one, two = seconds(query, before=("taskset", "-c", "0")), seconds(query, "-workers", "2")
        print(f"PGOR, busy {name}: {one:.2f} s on one core, {two:.2f} s with two workers: x{one / two:.2f}")
    script = f"create a = {BUSY['in Python']}; create b = nor [a] | sort -c max_m; nor [b]"
    print(f"Cached: {seconds(script, is_cached=True):.3f} s; start-up alone: {seconds('gorrow chr1,1'):.3f} s")
    print("Two local workers:", task_cost("-workers", "2"))
    with dask_cluster(2) as (address, _):
        print("Two Dask workers:", task_cost("-cluster", address), flush=True)
    store = ObjectStore()
    os.environ |= store.environment
    store.client().create_bucket(Bucket="bucket")
    for name in ("a.gorz", "a.gorz.meta"):
        store.client().put_object(Bucket="bucket", Key=name, Body=Path(name).read_bytes())
    requests: list[object] = []
    store.sent, store.on_request = 0, requests.append
    seconds("gor -p chr7:200000-200100 s3://bucket/a.gorz")
    size = os.path.getsize("a.gorz") / 1e6
    print(f"A seek in {size:.0f} MB on S3: {store.sent / 3e6:.2f} MB in {len(requests) // 3} requests")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main()
