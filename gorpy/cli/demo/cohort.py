"""A cohort, called one sample at a time. One variant raises the risk of a disease, and two samples are twins."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from random import Random

from gorpy.cli.demo.rows import write_rows
from gorpy.execution.context import Settings
from gorpy.session.run import Run

SAMPLES = [f"S{number:03}" for number in range(1, 201)]
CHROMOSOMES, LENGTH = ("chr1", "chr2"), 200_000
RISK = ("chr2", 80_100)
JOINT = """gor calls.gor | gtgen buckets.tsv coverage.gor -gc Ref,Alt
    | calc Copies len(replace(replace(replace(Values,'0',''),'3',''),'2','11'))
    | calc Known 2*len(replace(Values,'3','')) | granno 1 -sum -ic Copies,Known
    | calc AF form(sum_Copies/sum_Known,5,3) | select 1-4,AF,Bucket,Values | write joint.gor"""


def write_cohort(folder: Path, random: Random) -> None:
    """Write the cohort's calls, coverage and tables of samples, and the joint genotypes that GTGEN makes of them."""
    gaps = {(name, sample): random.randrange(LENGTH) for name in CHROMOSOMES for sample in SAMPLES}
    segments = [
        (name, *ends, sample, 30)
        for (name, sample), gap in gaps.items()
        for ends in ((0, gap), (gap + 3000, LENGTH + 3001))
    ]
    write_rows(folder / "coverage.gor", [("#Chrom", "Start", "Stop", "PN", "Depth"), *sorted(segments)])

    calls, risks = [], dict[str, int]()
    for site in ((name, position) for name in CHROMOSOMES for position in range(100, LENGTH, 8000)):
        alleles, frequency = random.sample("ACGT", 2), 0.35 if site == RISK else random.uniform(0.03, 0.3)
        copies = [sum(random.random() < frequency for _ in range(2)) for _ in SAMPLES]
        copies[1] = copies[0]
        if site == RISK:
            risks = dict(zip(SAMPLES, copies, strict=True))
        calls += [
            (*site, *alleles, sample, own, random.randint(15, 45), own / 2)
            for sample, own in zip(SAMPLES, copies, strict=True)
            if own and not 0 < site[1] - gaps[site[0], sample] <= 3000
        ]
    write_rows(folder / "calls.gor", [("#Chrom", "Pos", "Ref", "Alt", "PN", "GT", "Depth", "CallRatio"), *calls])

    is_ill = {sample: random.random() < (0.12, 0.6, 0.9)[risks[sample]] for sample in SAMPLES}
    tables: dict[str, list[Sequence[object]]] = {
        "samples": [("#PN",), *zip(SAMPLES, strict=True)],
        "buckets": [("#PN", "Bucket"), *((sample, f"b{1 + at // 50}") for at, sample in enumerate(SAMPLES))],
        "status": [("#PN", "Status"), *((sample, "case" if is_ill[sample] else "control") for sample in SAMPLES)],
        "traits": [("#PN", "Disease"), *((sample, 1 + is_ill[sample]) for sample in SAMPLES)],
        "covariates": [("#PN", "Age"), *((sample, random.randint(20, 80)) for sample in SAMPLES)],
        "relatives": [("#PN1", "PN2"), SAMPLES[:2]],
    }
    for name, rows in tables.items():
        write_rows(folder / f"{name}.tsv", rows)
    with Run(Settings(str(folder))) as run:
        run.start(JOINT)
