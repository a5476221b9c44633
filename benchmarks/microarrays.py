#!/usr/bin/env python3
"""Time RMA on synthetic arrays, beside R's preprocessCore, and compare their values.

.venv/bin/python benchmarks/microarrays.py [ARRAYS [PROBES]]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from race import measure

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from arrays import binary_cel, intensities
from servers import PROGRAMS

COLUMNS = 1000
# R is timed only for its three calls, with its matrix in memory.
IN_R = """
library(preprocessCore)
targets <- read.delim("probes.tsv")$probeset
x <- matrix(readBin("cells.f4", "double", file.size("cells.f4") / 4, size = 4), length(targets))
seconds <- system.time({
    x <- normalize.quantiles(rma.background.correct(x, copy = FALSE), copy = FALSE)
    x <- subColSummarizeMedianpolishLog(x, targets)
})[["elapsed"]]
writeBin(as.vector(t(x[order(rownames(x)), ])), "r.f8")
cat(seconds)
"""


def main(folder, count=100, probes=500_000):
    random = np.random.default_rng()
    targets = random.permutation(np.arange(probes).repeat(random.integers(4, 21, probes))[:probes])
    rows = "".join(f"{probe}\tt{target:07}\n" for probe, target in enumerate(targets.tolist(), 1))
    (folder / "probes.tsv").write_text("probe\tprobeset\n" + rows)
    (folder / "cel").mkdir()
    with open(folder / "cells.f4", "wb") as cells:
        for number in range(count):
            cells.write(means := intensities(random, probes))
            (folder / f"cel/{number:04}.CEL").write_bytes(binary_cel(means, COLUMNS))

    def report(words):
        seconds, megabytes = measure([PROGRAMS / "gorpy", "rma", *words.split()], folder)
        print(f"{seconds:7.2f} s{megabytes:6.0f} MB  gorpy rma {words}", flush=True)

    report("run cel -p probes.tsv -o all.tsv")
    report("run cel -p probes.tsv -o all.tsv --workers 1")
    print(f"{float(subprocess.check_output(['Rscript', '-e', IN_R], cwd=folder)):7.2f} s           preprocessCore")
    found = np.loadtxt(folder / "all.tsv", skiprows=1, usecols=range(1, count + 1))
    print(f"The largest difference is {abs(found.ravel() - np.fromfile(folder / 'r.f8')).max():.1e}.")

    from gorpy import rma

    report("background -i cel/0000.CEL -o long/0000.CEL.parquet -p probes.tsv")
    for cel in (folder / "cel").iterdir():
        rma.background(cel, folder / f"long/{cel.name}.parquet", folder / "probes.tsv")
    report("normalize -i long -o normalised.parquet")
    report("summarize -i normalised.parquet")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *map(int, sys.argv[1:]))
