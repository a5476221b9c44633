"""Samples are matched by name: against least squares on shuffled tables, and against plink2."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from gorpy.errors import GorError

needs_plink = pytest.mark.skipif(not shutil.which("plink2"), reason="it needs plink2")
PICKED = "gor g.gor | csvsel buckets.tsv picked.tsv -gc ID,Ref,Alt -vs 1"
POSITIONS = [("chr1", 10), ("chr1", 200_000_000), ("chr2", 10)]
ROUTES = [
    "{rows} | {step}",
    "gor <({rows}) | where Pos > 0 | calc X 1 | hide X | {step}",
    "{rows} | calc v values | hide values | rename v values | deflatecolumn 6 -m 10 | inflatecolumn 6 | {step}",
    "create a = {rows}; gor [a] | {step}",
    "create a = p{rows}; pgor [a] | {step}",
    "{rows} | write a.gorz; gor a.gorz | {step}",
    "{rows} | write a.gor.gz; gor a.gor.gz | {step}",
    "{rows} | write a.parquet; gor a.parquet | {step}",
    "p{rows} | write parts.parquet; gor parts.parquet | {step}",
    "gor <({rows} | where Pos = 10) | merge <({rows} | where Pos > 10) | {step}",
    "{rows} | bucketsplit values 7 -vs 1 | csvsel split.tsv picked.tsv -gc ID,Ref,Alt -vs 1 | {step}",
]


def write_table(name, header, rows):
    Path(name).write_text("".join("\t".join(map(str, row)) + "\n" for row in [header.split(), *rows]))


class Cohort:
    """Writes genotypes in interleaved buckets, a list of some samples, and shuffled tables of others."""

    def __init__(self, seed):
        self.random = random = np.random.default_rng(seed)
        names = [random.choice(["{:03}", "PT-{}", "é{}"]).format(number + 1) for number in range(50)]
        calls = random.choice(4, (len(POSITIONS), 50), p=[0.45, 0.35, 0.15, 0.05])
        self.calls, buckets = dict(zip(names, calls.T, strict=True)), random.integers(3, size=50)
        write_table("buckets.tsv", "#PN Bucket", zip(names, buckets, strict=True))
        rows = [
            [*position, f"v{at}", "A", "C", bucket, "".join(map(str, calls[at, buckets == bucket]))]
            for at, position in enumerate(POSITIONS)
            for bucket in range(3)
        ]
        write_table("g.gor", "#Chrom Pos ID Ref Alt Bucket Values", rows)
        self.picked = self.shuffled(names)[:40]
        write_table("picked.tsv", "#PN", ([name] for name in self.picked))
        slots = [(name, f"b_{at // 7 + 1}") for at, name in enumerate(self.picked)]
        write_table("split.tsv", "#PN Bucket", self.shuffled(slots))
        self.ages = {name: round(random.normal(50, 9), 2) for name in self.shuffled(names)}
        measured = self.shuffled(names)[: random.choice([42, 50])]
        self.traits = {name: round(self.calls[name][0] + random.normal(10), 3) for name in measured}
        write_table("y.tsv", "#IID y", self.traits.items())
        write_table("c.tsv", "#IID age", self.ages.items())

    def shuffled(self, items):
        return [items[at] for at in self.random.permutation(len(items))]

    def effects(self):
        for at in range(len(POSITIONS)):
            used = [name for name in self.picked if name in self.traits and self.calls[name][at] < 3]
            terms = [[1, self.calls[name][at], self.ages[name]] for name in used]
            yield np.linalg.lstsq(terms, [self.traits[name] for name in used])[0][1]


def plink(*words):
    subprocess.run(
        ["plink2", *words, "--threads", "1", "--memory", "640", "--out", "o"], capture_output=True, check=True
    )


def table(name):
    return [line.split("\t") for line in Path(name).read_text().splitlines() if not line.startswith("#")]


@pytest.mark.parametrize(("seed", "route"), list(enumerate(ROUTES * 2)))
def test_regression_finds_samples_by_name(gor, seed, route, capfd):
    cohort = Cohort(seed)
    step = "regression y.tsv -linear -covar c.tsv | where Covariate = 'Genotype' | select 1,2,beta"
    found = gor(route.format(rows=PICKED, step=step))
    assert [float(row[2]) for row in found] == pytest.approx([*cohort.effects()], rel=1e-4)
    used = len({*cohort.picked} & {*cohort.traits})
    assert (f"{used} of the input's 40 samples are used" in capfd.readouterr().err) == (used < 40)


@pytest.mark.parametrize("step", ["replace values reverse(values)", "sed -c values 3 0", "split values"])
def test_rewritten_values_are_paired_in_order_and_that_is_said(gor, step, capfd):
    Cohort(0)
    gor(f"{PICKED} | {step} | regression <(norrows 40 | calc y RowNum) -linear")
    assert "REGRESSION: An earlier step" in capfd.readouterr().err


def test_a_file_of_the_same_size_does_not_inherit_names(gor, capfd):
    Cohort(0)
    gor(f"{PICKED} | write a.gor")
    gor(f"{PICKED} | replace values reverse(values) | write b.gor")
    shutil.copyfile("b.gor", "a.gor")
    gor("gor a.gor | regression <(norrows 40 | calc y RowNum) -linear")
    assert "REGRESSION: The column values names no samples" in capfd.readouterr().err


def test_a_cached_result_follows_its_sample_file(gor):
    cohort = Cohort(0)
    gor(f"{PICKED} | replace values values | binarywrite g.bgen")
    query = "create a = gor g.bgen; gor [a] | regression <(nor y.tsv | top 40) -linear -imp"
    answers = [gor(query)]
    for names in (cohort.picked, cohort.picked[::-1]):
        Path("g.sample").write_text("\n".join(["ID", "0", *names]))
        answers.append(gor(query))
        assert answers[-1] == gor(query.partition("; ")[2].replace("[a]", "g.bgen")) != answers[-2]


@needs_plink
@pytest.mark.parametrize("seed", range(3))
def test_plink_agrees_on_the_written_files(gor, seed):
    cohort = Cohort(seed)
    gor(f"{PICKED} | rename ID rsID | binarywrite g.pgen; {PICKED} | binarywrite g.bgen")
    options = ["--pheno", "y.tsv", "--covar", "c.tsv", "--maf", "0.3", "--glm", "hide-covar"]
    plink("--pfile", "g", *options)
    wanted = [[row[2], *row[5:]] for row in table("o.y.glm.linear")]
    for query in (f"{PICKED} | plinkregression y.tsv", f"{PICKED} -vcf | calc Added 1 | plinkregression y.tsv -vcf"):
        assert [[row[2], *row[5:-1]] for row in gor(f"{query} -covar c.tsv -hc -maf 0.3")] == wanted

    for sample_file in (["--sample", "g.sample"], ["--const-fid"]):
        plink("--bgen", "g.bgen", "ref-first", *sample_file, "--make-just-psam", "cols=")
        assert [row[0] for row in table("o.psam")] == cohort.picked
    plink("--pfile", "g", "--export", "bgen-1.2", "ref-first", "bits=8")
    for name in ("g.bgen", "o.bgen", "o.bgen"):
        found = gor(f"gor {name} | regression y.tsv -linear -imp -covar c.tsv | where Covariate = 'Genotype'")
        assert [float(row[-4]) for row in found] == pytest.approx([*cohort.effects()], rel=1e-4)
        Path(name).with_suffix(".sample").unlink(missing_ok=True)


@pytest.mark.parametrize(("name", "side"), [("g.pgen", "g.psam"), ("g.bgen", "g.sample")])
def test_a_file_of_samples_is_never_stale_and_a_users_own_stays(gor, name, side):
    cohort, side = Cohort(0), Path(side)
    gor(f"{PICKED} | binarywrite {name}")
    own = side.read_text().replace(" 0\n", " 0.0\n").replace("\t0\n", "\t2\n")
    write_table("other.tsv", "#PN", ([name] for name in cohort.picked[::-1]))
    other = f"{PICKED.replace('picked', 'other')} | binarywrite {name}"
    gor(other)
    assert side.read_text().splitlines()[-1].split()[0] == cohort.picked[0]
    unnamed = f"{PICKED} | replace values values | binarywrite {name}"
    gor(unnamed)
    assert not side.exists()

    side.write_text(own)
    gor(unnamed)
    gor(f"{PICKED} | binarywrite {name}")
    with pytest.raises(GorError, match="other samples, or in another order"):
        gor(other)
    assert side.read_text() == own
