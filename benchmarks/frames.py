#!/usr/bin/env python3
"""Time the interval commands beside bedtools, and the Python interface beside pyarrow and polars-bio.

    .venv/bin/python benchmarks/frames.py DATA PEERS

DATA is the folder of make_data.py, and PEERS a Python that has polars-bio. It needs the extra dev.
"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import pyarrow.csv
from race import measure

import gorpy

INTERVALS = {"nearest -segseg": "closest -d", "subtract": "subtract -sorted", "coverage": "coverage -sorted"}
OVERLAP = """
import statistics, time, polars
names = ["chrom", "start", "end", "name"]
a, b = (polars.read_csv(f"{name}.gor", separator="\\t", new_columns=names) for name in ("peaks", "features"))
%s
times = []
for _ in range(5):
    began = time.perf_counter()
    rows = len(join())
    times.append(time.perf_counter() - began)
print(statistics.median(times), rows)
"""
OURS = """
import gorpy
join = lambda: gorpy.query("gor [a] | join -segseg [b]", tables={"a": a, "b": b}).to_polars()
"""
THEIRS = """
import polars_bio
polars_bio.set_option("datafusion.execution.target_partitions", str(polars.thread_pool_size()))
for frame in (a, b):
    frame.config_meta.set(coordinate_system_zero_based=True)
join = lambda: polars_bio.overlap(a, b, output_type="polars.DataFrame")
"""


def median_seconds(*calls, runs=5):
    """Taken in turns."""
    times = [[] for _ in calls]
    for _ in range(runs):
        for call, taken in zip(calls, times, strict=True):
            began = time.perf_counter()
            call()
            taken.append(time.perf_counter() - began)
    return [statistics.median(each) for each in times]


def report(name, ours, theirs):
    print(f"{name}: {ours:.2f} s and {theirs:.2f} s, x{ours / theirs:.3f}", flush=True)


def main(peers):
    for step, peer in INTERVALS.items():
        ours = [str(Path(sys.executable).with_name("gorpipe")), f"gor peaks.gor | {step} features.gor"]
        theirs = ["bedtools", *peer.split(), "-a", "peaks.bed", "-b", "features.bed"]
        report(step, *median_seconds(*(lambda argv=argv: measure(argv, Path()) for argv in (ours, theirs))))
    options = pyarrow.csv.ParseOptions(delimiter="\t")
    calls = (
        gorpy.query("gor variants.gorz").to_pandas,
        lambda: pyarrow.csv.read_csv("variants.gor.gz", parse_options=options),
    )
    report(".gorz to pandas, and gzip to Arrow", *median_seconds(*calls))
    answers = [
        subprocess.run([python, "-c", OVERLAP % setup], capture_output=True, text=True, check=True).stdout.split()[-2:]
        for python, setup in ((sys.executable, OURS), (peers, THEIRS))
    ]
    assert answers[0][1] == answers[1][1], answers
    report("DataFrame overlap", *(float(seconds) for seconds, _ in answers))
    session = gorpy.Session()
    (small,) = median_seconds(
        lambda: session.query("gor -p chr10:1-20000 variants.gorz | where AF < 0.1").to_arrow(), runs=200
    )
    print(f"A small query in a warm Session: {1000 * small:.2f} ms")


if __name__ == "__main__":
    peers = os.path.abspath(sys.argv[2])
    os.chdir(sys.argv[1])
    main(peers)
