"""What BINARYWRITE makes, as plink2 reads it; and what it leaves when it fails."""

import os
import shutil
import subprocess
from pathlib import Path
from random import Random

import pytest

from gorpy.errors import GorError

needs_plink = pytest.mark.skipif(not shutil.which("plink2"), reason="it needs plink2")
HUMAN = ["chr1", "chr1_KI270706v1_random", "chr2", "chrM", "chrUn_a", "chrUn_b", "chrX", "scaffold7"]
BARE = ["1", "10", "2", "GL000192.1", "MT", "X"]
CATTLE = ["chr1", "chr23", "chr24", "chr29", "chrX"]


def write_calls(random, chromosomes, most_alts):
    """Gives each variant as a VCF has it: chromosome, position, ref, alts and genotypes."""
    samples, lines, variants = random.choice([1, 7, 70]), ["#CHROM\tPOS\tREF\tALT\tVALUES"], []
    for name in chromosomes:
        for position in sorted(random.sample(range(1, 99), 4)):
            ref, *alts = random.sample(["A", "C", "G", "T", "AT", "CAA", "GC"], 1 + random.randint(1, most_alts))
            calls = [sorted(random.choices(range(len(alts) + 1), k=2)) for _ in range(samples)]
            calls = [None if random.random() < 0.1 else call for call in calls]
            for number, alt in enumerate(alts, 1):
                values = "".join(str(call.count(number)) if call else "3" for call in calls)
                lines.append(f"{name}\t{position}\t{ref}\t{alt}\t{values}")
            genotypes = ["{}/{}".format(*call) if call else "./." for call in calls]
            variants.append([plain(name), str(position), ref, ",".join(alts), *genotypes])
    Path("g.gor").write_text("\n".join(lines) + "\n")
    Path("g.psam").write_text("#IID\tSEX\n" + "".join(f"s{number}\t2\n" for number in range(samples)))
    return variants


def plain(chromosome):
    return "MT" if chromosome == "chrM" else chromosome.removeprefix("chr")


def exported(*options):
    command = ["plink2", *options, "--threads", "1", "--memory", "640", "--allow-extra-chr", "--export", "vcf"]
    subprocess.run([*command, "--out", "o"], capture_output=True, check=True)
    rows = [line.split("\t") for line in Path("o.vcf").read_text().splitlines() if not line.startswith("#")]
    # plink2 writes one allele for a homozygous call on MT.
    calls = [[call if "/" in call else f"{call}/{call}" for call in row[9:]] for row in rows]
    return [[plain(row[0]), row[1], row[3], row[4], *each] for row, each in zip(rows, calls, strict=True)]


@needs_plink
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("most_alts", [1, 6])
@pytest.mark.parametrize(("chromosomes", "options"), [(HUMAN, []), (BARE, []), (CATTLE, ["--cow"])])
def test_plink_reads_the_pgen(chromosomes, options, most_alts, seed, gor):
    variants = write_calls(Random(seed), chromosomes, most_alts)
    gor(f"gor g.gor | binarywrite {'-gv' if most_alts > 1 else ''} g.pgen")
    assert exported("--pfile", "g", *options) == variants


@needs_plink
@pytest.mark.parametrize("chromosomes", [HUMAN, BARE])
def test_plink_reads_the_bgen(chromosomes, gor):
    variants = write_calls(Random(1), chromosomes, 1)
    gor("gor g.gor | binarywrite g.bgen")
    people = "".join(f"s{number} s{number} 0 2\n" for number in range(len(variants[0]) - 4))
    Path("g.sample").write_text("ID_1 ID_2 missing sex\n0 0 0 D\n" + people)
    assert exported("--bgen", "g.bgen", "ref-first", "--sample", "g.sample") == variants


@pytest.mark.parametrize("failing", [1, 2])
@pytest.mark.parametrize("call", ["fsync", "replace"])
@pytest.mark.parametrize("names", [("g.pgen", "g.pvar"), ("g.bgen", "g.bgen.bgi")])
def test_a_failure_leaves_no_files_that_disagree(names, call, failing, gor, monkeypatch):
    def contents():
        return [Path(name).read_bytes() if Path(name).exists() else None for name in names]

    write_calls(Random(1), HUMAN, 1)
    gor(f"gor g.gor | binarywrite {names[0]}")
    new = contents()
    gor(f"gor g.gor | top 3 | binarywrite {names[0]}")
    old, real, calls = contents(), getattr(os, call), []

    def fail(*arguments):
        calls.append(arguments)
        if len(calls) == failing:
            raise OSError(28, "No space left on device")
        return real(*arguments)

    monkeypatch.setattr(os, call, fail)
    with pytest.raises(GorError, match="No space"):
        gor(f"gor g.gor | binarywrite {names[0]}")
    assert contents() in (old, [old[0], None], [new[0], None])
