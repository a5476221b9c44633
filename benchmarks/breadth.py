#!/usr/bin/env python3
"""Time every command and function on new synthetic input, and print rows a second and peak memory, slowest first.

    .venv/bin/python benchmarks/breadth.py [PATTERN ...] [--seed N] [--rows N] [--runs N] [--duckdb PYTHON]

The jobs are in breadth.toml; patterns, such as 'LIST*', choose among them. Times are those of a whole gorpipe process
that prints into a pipe. With --duckdb, a Python that has DuckDB, the jobs that have SQL are timed in it too.
Exits 1 if a job is below its floor, or slower than DuckDB.
"""

import argparse
import random
import statistics
import subprocess
import sys
import tempfile
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from breadth_data import Maker
from race import measure

HERE = Path(__file__).resolve().parent
SMALL_ROWS, LARGE_ROWS = 1000, 5_000_000
FLOOR = 2_000_000  # rows a second


class Job(NamedTuple):
    """A name starts with the command or function that is timed. In a query, {rows} is the input's size."""

    name: str
    query: str
    duckdb: str = ""
    exempt: str = ""  # why the floor does not hold
    most: int = LARGE_ROWS  # rows that it reads, if it stops early
    scale: float = 1  # the rows, bases or genotypes that it handles, for each row of the usual input


def read_jobs() -> list[Job]:
    tables = tomllib.loads((HERE / "breadth.toml").read_text())
    jobs = [Job(name, **({"query": job} if isinstance(job, str) else job)) for name, job in tables["commands"].items()]
    for file, functions in tables["functions"].items():
        for name, job in functions.items():
            job = {"query": job} if isinstance(job, str) else job
            top = f" | top {job['most']}" if "most" in job else ""
            query = f"gor {file}.gor{top} | calc Result {job['query']} | select 1,2,Result"
            sql = job.get("duckdb") and f"select #1, #2, {job['duckdb']} from tsv('{file}.gor')"
            jobs.append(Job(name, **job | {"query": query, "duckdb": sql}))
    return jobs


def arguments(job: Job, rows: int) -> list[str]:
    return [job.query.replace("{rows}", str(rows)), "-config", "config.txt", "-cachedir", "."]


def timed(argv: list[str], folder: Path, runs: int) -> tuple[float, float]:
    try:
        results = [measure(argv, folder) for _ in range(runs)]
    except subprocess.CalledProcessError:
        sys.exit(f"Failed: {argv}\n{subprocess.run(argv, cwd=folder, capture_output=True, text=True).stderr}")
    return statistics.median(seconds for seconds, _ in results), max(megabytes for _, megabytes in results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--rows", type=int, default=LARGE_ROWS)
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--duckdb", metavar="PYTHON")
    parser.add_argument("--gorpipe", default=str(Path(sys.executable).with_name("gorpipe")))
    args = parser.parse_args()
    jobs = [job for job in read_jobs() if any(fnmatchcase(job.name, pattern) for pattern in args.patterns)]
    lines = []
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        for folder, rows in ((small, SMALL_ROWS), (large, args.rows)):
            Maker(Path(folder), rows, args.seed).make()
        for job in jobs:
            print(job.name, end=" ", file=sys.stderr, flush=True)
            quick, _ = timed([args.gorpipe, *arguments(job, SMALL_ROWS)], Path(small), args.runs)
            seconds, megabytes = timed([args.gorpipe, *arguments(job, args.rows)], Path(large), args.runs)
            rate = min(job.most if job.most < LARGE_ROWS else args.rows, args.rows) * job.scale / seconds
            notes = [f"exempt: {job.exempt}"] if job.exempt else ["SLOW"] * (rate < FLOOR)
            if args.duckdb and job.duckdb:
                peer, memory = timed([args.duckdb, str(HERE / "peer.py"), "duckdb", job.duckdb], Path(large), args.runs)
                notes += [
                    f"x{seconds / peer:.2f} of DuckDB's {peer:.2f} s, {memory:.0f} MB",
                    *["SLOW"] * (seconds > peer),
                ]
            lines.append((rate, f"{job.name:28}{rate / 1e6:9.3f}{seconds:8.2f}{megabytes:7.0f}{quick:9.3f}", notes))
    print(f"\nSeed {args.seed}; {args.rows} and {SMALL_ROWS} rows.\n{'':28} M rows/s  large s     MB  small s")
    for _, figures, notes in sorted(lines):
        print(figures, *notes, sep="  ")
    sys.exit(any("SLOW" in notes for _, _, notes in lines))


if __name__ == "__main__":
    main()
