#!/usr/bin/env python3
"""Time the commands on cohort genotypes, beside plink2 where it does the same. The data is synthetic.

.venv/bin/python benchmarks/cohort.py [FOLDER [PATTERN]]
"""

import re
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from race import measure

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from cohorts import make_cohort
from servers import PROGRAMS

SAMPLES = VARIANTS = 20_000
GLM = "--glm hide-covar no-firth omit-ref"
# Each query, and plink2's flags for the same.
JOBS = [
    ("gor joint.gor | csvsel buckets.tsv c.psam -gc Ref,Alt -vs 1", ""),
    ("gor joint.gor | csvsel buckets.tsv shuffled.tsv -gc Ref,Alt -vs 1", ""),
    ("gor joint.gorz | csvsel buckets.tsv shuffled.tsv -gc Ref,Alt -vs 1", ""),
    ("gor joint.gor | csvcc buckets.tsv ill.tsv -gc Ref,Alt -vs 1", ""),
    ("gor joint.gorz | csvcc buckets.tsv ill.tsv -gc Ref,Alt -vs 1", ""),
    ("gor joint.gor | king buckets.tsv some.tsv some.tsv -gc AF -vs 1 -sym", "--keep some.tsv --make-king-table"),
    ("gor whole.gor | regression height.tsv -linear", f"--pheno height.tsv {GLM} allow-no-covars"),
    (
        "gor whole.gor | regression height.tsv -linear -covar covariates.tsv",
        f"--pheno height.tsv {GLM} --covar covariates.tsv",
    ),
    ("gor whole.gor | regression ill.tsv -logistic", f"--pheno ill.tsv {GLM} allow-no-covars"),
    (
        "gor whole.gor | regression ill.tsv -logistic -covar covariates.tsv",
        f"--pheno ill.tsv {GLM} --covar covariates.tsv",
    ),
    ("gor whole.gor | gtld -sum -calc -f 1000", ""),
]


def main(folder, pattern=""):
    if not (folder / "whole.gor").exists():
        folder.mkdir(exist_ok=True)
        make_cohort(folder, random := np.random.default_rng(), SAMPLES, VARIANTS)
        (folder / "shuffled.tsv").write_text("".join(f"S{at}\n" for at in random.permutation(SAMPLES)))
        (folder / "some.tsv").write_text("#IID\n" + "".join(f"S{at}\n" for at in range(0, SAMPLES, 10)))
        measure([PROGRAMS / "gorpipe", "gor joint.gor | write joint.gorz"], folder)
        measure([PROGRAMS / "gorpipe", f"{JOBS[0][0]} | write whole.gor"], folder)
    for query, flags in (job for job in JOBS if re.search(pattern, job[0])):
        commands = [[PROGRAMS / "gorpipe", query], *[["plink2", "--pfile", "c", *flags.split()]] * bool(flags)]
        runs = [[measure(each, folder) for each in commands] for _ in range(3)]
        own, *peer = (statistics.median(seconds for seconds, _ in each) for each in zip(*runs, strict=True))
        beside = f"{own / peer[0]:.2f} of plink2" if peer else f"{SAMPLES * VARIANTS / own / 1e6:.0f} M a second"
        print(f"{own:6.2f} s{runs[0][0][1]:6.0f} MB {beside:>17}  {query}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path([*sys.argv[1:], scratch][0]), *sys.argv[2:])
