#!/usr/bin/env python3
"""Time gorpipe beside its peers on the workloads in workloads.toml, and check its answers.

    race.py DATA_DIR [WORKLOAD ...] [--runs 3] [--gorpipe PROGRAM] [--workloads FILE] [--other-seed]

Run it with a Python that has duckdb, polars and polars-bio, installed by pip (so that bytecode is
compiled), and with GNU time, mawk, bedtools, bedops, samtools, bcftools, sambamba and tabix on PATH.
Contestants take turns, and the median wall time counts. Exits 1 if a target is missed.
"""

import argparse
import hashlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

HERE = Path(__file__).resolve().parent
USUAL_MEGABYTES = 300


def measure(argv, folder):
    """Wall seconds, and the largest process's peak megabytes. Output goes through a pipe, to nowhere."""
    with tempfile.NamedTemporaryFile("r") as usage:
        began = time.perf_counter()
        timed = ["/usr/bin/time", "-f", "%M", "-o", usage.name, *argv]
        subprocess.run(
            ["bash", "-o", "pipefail", "-c", '"$@" | cat >/dev/null', "-", *timed],
            cwd=folder,
            check=True,
            stderr=subprocess.DEVNULL,
        )
        return time.perf_counter() - began, int(usage.read()) / 1024


def digest(argv, folder):
    with subprocess.Popen(argv, cwd=folder, stdout=subprocess.PIPE) as process:
        return hashlib.file_digest(process.stdout, "sha256").hexdigest()[:16]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--gorpipe", default="gorpipe")
    parser.add_argument("--workloads", type=Path, default=HERE / "workloads.toml")
    parser.add_argument(
        "--other-seed", action="store_true", help="the data is not the default: print digests, don't check them"
    )
    args = parser.parse_args()
    args.gorpipe = os.path.abspath(shutil.which(args.gorpipe) or parser.error(f"cannot find {args.gorpipe}"))
    workloads = tomllib.loads(args.workloads.read_text())
    os.environ["PYTHON"] = sys.executable

    missed = []
    for name in args.names or workloads:
        workload = workloads[name]
        commands = {"gorpipe": [args.gorpipe, workload["query"]]}
        for peer, line in workload["peers"].items():
            commands[peer] = ["bash", "-o", "pipefail", "-c", f'peer() {{ "$PYTHON" {HERE}/peer.py "$@"; }}; {line}']
        if "written" in workload:
            (args.data / workload["written"]).unlink(missing_ok=True)
        answer = digest(commands["gorpipe"], args.data)
        if "written" in workload:
            answer = digest([args.gorpipe, f"gor {workload['written']}"], args.data)
        rounds = [{who: measure(argv, args.data) for who, argv in commands.items()} for _ in range(args.runs)]
        seconds = {who: statistics.median(r[who][0] for r in rounds) for who in commands}
        megabytes = {who: max(r[who][1] for r in rounds) for who in commands}
        ratio = seconds["gorpipe"] / min(seconds[peer] for peer in workload["peers"])
        checks = {
            "WRONG": not args.other_seed and answer != workload.get("digest"),
            "SLOW": ratio > workload.get("target", 1),
            "MEMORY": megabytes["gorpipe"] > workload.get("megabytes", USUAL_MEGABYTES),
            "LARGE": "written" in workload
            and (args.data / workload["written"]).stat().st_size > workload["most_bytes"],
        }
        verdict = " ".join(word for word, failed in checks.items() if failed)
        missed += [name] if verdict else []
        figures = ", ".join(f"{who} {seconds[who]:.2f} s {megabytes[who]:.0f} MB" for who in commands)
        print(
            f"{name:12} x{ratio:.2f} (target {workload.get('target', 1)}) {verdict or 'ok'}  {figures}  [{answer}]",
            flush=True,
        )
    print(f"{len(missed)} of {len(args.names or workloads)} workloads miss: {' '.join(missed)}")
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
