#!/usr/bin/env python3
"""Time the race's queries on ten times its data, and beyond the memory budget.

    .venv/bin/python benchmarks/tenfold.py RACE_DATA FOLDER

FOLDER gets ten copies of each chromosome under new names, some 20 GB; reads get ten times their depth. It needs
bgzip and samtools. Times are the better of two runs.
"""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

from race import HERE, measure

GORPIPE = str(Path(sys.executable).with_name("gorpipe"))
# Rows that wait, for a block to fill or for their types, must not keep what was read meanwhile.
RARE_ROWS = {
    "rare-write": {"query": "gor variants.gor | grep rs123456 | write rare.gorz"},
    "rare-calc": {"query": "gor variants.gor | grep rs123456 | calc Twice 2 * Depth"},
}
BEYOND_MEMORY = {
    "nor-distinct": {"query": "nor shuffled.gor | distinct"},
    "nor-group": {"query": "nor shuffled.gor | group -gc 1,2 -count"},
}


def write_copies(content: bytes, output) -> None:
    start = content.index(b"\nchr")
    output.write(content[:start])
    for copy in range(10):
        output.write(content[start:-1].replace(b"\nchr", b"\n%dchr" % copy))
    output.write(b"\n")


def make(small: Path, large: Path) -> None:
    (large / "cohort").mkdir(parents=True)
    for path in [*small.glob("*.gor"), *small.glob("cohort/*.gor")]:
        with open(large / path.relative_to(small), "wb") as output:
            write_copies(path.read_bytes(), output)
    (large / "cohort.gord").write_bytes((small / "cohort.gord").read_bytes())
    with (
        open(large / "cohort.vcf.gz", "wb") as output,
        subprocess.Popen(["bgzip", "-@2", "-l2"], stdin=subprocess.PIPE, stdout=output) as bgzip,
    ):
        write_copies(subprocess.check_output(["bgzip", "-dc", small / "cohort.vcf.gz"]), bgzip.stdin)
    subprocess.run(["tabix", large / "cohort.vcf.gz"], check=True)
    reads = [f"{large}/reads.bam##idx##{large}/reads.bam.bai", *[small / "reads.bam"] * 10]
    subprocess.run(["samtools", "merge", "-@2", "-l1", "--write-index", *reads], check=True)


def timed(argv: list[str], folder: Path, written: str | None) -> tuple[float, float]:
    results = []
    for _ in range(2):
        if written:  # or the time would include that of freeing the old file
            (folder / written).unlink(missing_ok=True)
        results.append(measure(argv, folder))
    return min(results)


def main() -> None:
    small, large = map(Path, sys.argv[1:])
    if not os.path.exists(large):
        make(small, large)
    workloads = tomllib.loads((HERE / "workloads.toml").read_text())
    del workloads["seek"]
    # Both sizes read the .gorz that gorpy has written.
    for name, workload in ({"write-gorz": {}} | workloads | RARE_ROWS | BEYOND_MEMORY).items():
        argv = [GORPIPE, workload["query"].replace("variants.gorz", "written.gorz")]
        (first, low), (second, high) = (timed(argv, folder, workload.get("written")) for folder in (small, large))
        print(f"{name:14}{first:6.2f} s{low:5.0f} MB{second:8.2f} s{high:5.0f} MB   x{second / first:.1f}", flush=True)


if __name__ == "__main__":
    main()
