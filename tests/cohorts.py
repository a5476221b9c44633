"""A synthetic cohort as gorpy and plink2 take it, for the tests and the benchmark."""

import numpy as np


def make_cohort(folder, random, samples, variants, bucket=1000):
    """Gives nothing back, so that a large one need not be held. Every 50th sample is the child of the two before it."""
    names, ages = [f"S{at}" for at in range(samples)], random.normal(50, 10, (samples, 3)).round(2)
    with open(folder / "joint.gor", "wb") as joint, open(folder / "c.pgen", "wb") as pgen:
        joint.write(b"#Chrom\tPos\tRef\tAlt\tAF\tBucket\tValues\n")
        pgen.write(b"\x6c\x1b\x02" + np.array([variants, samples], "<u4").tobytes() + b"\x40")
        for position in range(1, variants + 1):
            frequency = random.uniform(0.05, 0.4)
            alleles = random.random((samples, 2), np.float32) < frequency
            children = np.arange(2, samples, 50)
            alleles[children] = np.column_stack([alleles[children - 1, 0], alleles[children - 2, 1]])
            calls = alleles[:, 0].astype(np.uint8) + alleles[:, 1]
            if position == 1:
                height = 170 + calls + ages[:, 0] / 10 + random.normal(0, 3, samples)
            calls[random.random(samples, np.float32) < 0.01] = 3
            cells, start = (calls + ord("0")).tobytes(), b"chr1\t%d\tA\tC\t%.3f" % (100 * position, frequency)
            joint.writelines(
                b"%b\tb%d\t%b\n" % (start, at, cells[at : at + bucket]) for at in range(0, samples, bucket)
            )
            quads = np.append(calls, np.zeros(-samples % 4, np.uint8)).reshape(-1, 4)
            pgen.write((quads @ np.array([1, 4, 16, 64], np.uint8)).tobytes())
    is_ill = height + random.normal(0, 4, samples) > 177
    tables = {
        "c.pvar": ["#CHROM POS ID REF ALT", *(f"1 {100 * at} v{at} A C" for at in range(1, variants + 1))],
        "c.psam": ["#IID", *names],
        "buckets.tsv": ["#PN Bucket", *(f"{name} b{at - at % bucket}" for at, name in enumerate(names))],
        "height.tsv": [
            "#IID Height",
            *(f"{n} {h:.2f}" if h % 1 > 0.02 else f"{n} NA" for n, h in zip(names, height, strict=True)),
        ],
        "ill.tsv": ["#IID Ill", *(f"{name} {1 + ill}" for name, ill in zip(names, is_ill, strict=True))],
        "covariates.tsv": [
            "#IID A B C",
            *(" ".join([name, *map(str, row)]) for name, row in zip(names, ages, strict=True)),
        ],
    }
    for name, lines in tables.items():
        (folder / name).write_text("\n".join([*lines, ""]).replace(" ", "\t"))
