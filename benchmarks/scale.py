#!/usr/bin/env python3
"""Time what must grow no faster than its input: many files, many samples and many scaffolds. The data is synthetic.

.venv/bin/python benchmarks/scale.py [FOLDER]
"""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from race import measure

PROGRAMS = Path(sys.executable).parent
OPEN_FILES = 256
ROWS_A_FILE = 2000
RANDOM = np.random.default_rng(1)


def report(folder: Path, label: str, query: str, size: str = "") -> None:
    results = [measure([str(PROGRAMS / "gorpipe"), query], folder) for _ in range(3)]
    seconds = statistics.median(seconds for seconds, _ in results)
    rate = f"{(folder / size).stat().st_size / seconds / 1e6:7.0f} MB/s" if size else ""
    print(f"{label:28}{seconds:7.2f} s{max(mb for _, mb in results):6.0f} MB{rate:13}  {query}", flush=True)


def run(folder: Path, program: str, *words: str) -> None:
    subprocess.run([PROGRAMS / program, *words], cwd=folder, check=True, stdout=subprocess.DEVNULL)


def dictionaries(folder: Path) -> None:
    with open(folder / "all.gor", "w") as file:
        file.write("#Chrom\tPos\tRef\tAlt\tCopies\tPN\n")
        for chromosome in ("chr1", "chr2"):
            for position in range(ROWS_A_FILE * 5):
                carriers = RANDOM.choice(10_000, 1000, replace=False).tolist()
                file.write("".join(f"{chromosome}\t{position * 997}\tA\tC\t{1 + n % 2}\tS{n}\n" for n in carriers))
    run(folder, "gorpipe", "gor all.gor | write -f PN -r samples/#{fork}.gorz")
    for count in (1000, 10_000):
        for name in (f"{count}.gord", f"{count}-buckets.gord"):
            (folder / name).write_text("".join(f"samples/S{n}.gorz\tS{n}\n" for n in range(count)))
            if "buckets" in name:
                run(folder, "gorpy", "manager", "bucketize", name)
            report(folder, name, f"gor {name}")
            report(folder, name, f"gor -f S1,S500,S999 -p chr2:1000000-2000000 {name}")


def samples(folder: Path) -> None:
    for count in (100, 1000, 10_000):
        calls = ["\t".join(RANDOM.choice(["0/0:31", "0/1:28", "1/1:9"], count)) for _ in range(50)]
        with open(folder / "wide.vcf", "w") as file:
            file.write("##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t")
            file.write("\t".join(f"S{n}" for n in range(count)) + "\n")
            file.writelines(
                f"chr1\t{n + 1}\t.\tA\tC\t{n % 99}\tPASS\t.\tGT:DP\t{calls[n % 50]}\n"
                for n in range(50_000_000 // count)
            )
        run(folder, "gorpipe", "gor wide.vcf | write -i TABIX wide.vcf.gz")
        for query in ("gor wide.vcf", "gor wide.vcf.gz | where QUAL > 50 | calc First left(S1, 3) | hide S2"):
            report(folder, f"{count} samples", query, "wide.vcf")


def scaffolds(folder: Path) -> None:
    for count in (10, 10_000, 100_000):
        with open(folder / "many.gor", "w") as file:
            file.write("#Chrom\tStart\tStop\tName\n")
            for number in range(count):
                file.writelines(f"s{number}\t{n * 10}\t{n * 10 + 15}\tname{n}\n" for n in range(5_000_000 // count))
        run(folder, "gorpipe", "gor many.gor | write many.gorz")
        run(folder, "gorpipe", "gor many.gor | write -i TABIX many.gor.gz")
        time.sleep(2)  # the order index of a younger file is not kept
        for query in (
            *(f"gor many.{ending}" for ending in ("gor", "gorz", "gor.gz")),
            "gor many.gor | group 1000000000 -count",
            "gor many.gor | join -segseg -ic many.gorz",
            "gor many.gor | write written.gorz",
        ):
            report(folder, f"{count} scaffolds", query, "many.gor")


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_NOFILE, (OPEN_FILES, OPEN_FILES))
    with tempfile.TemporaryDirectory() as temporary:
        for part in (dictionaries, samples, scaffolds):
            part(Path(sys.argv[1] if sys.argv[1:] else temporary))
