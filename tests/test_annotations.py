"""VCF fields against bcftools; GTF, GFF, bigWig and bigBed; plots."""

import gzip
from pathlib import Path
from random import Random

import numpy as np
import pysam.bcftools
import pytest
from tables import random_settings

from gorpy.commands.output._points import Points, PointThinner, minus_log10
from gorpy.data.batch import Batch
from gorpy.errors import DataError, GorError

KEYS = {"N": "1", "PA": "A", "PR": "R", "PG": "G", "V": "."}


def write_vcf(random, samples):
    def value(key, alts, is_haploid=False, missing=0.1):
        count = {
            "1": 1,
            "A": alts,
            "R": alts + 1,
            ".": 2,
            "G": alts + 1 if is_haploid else (alts + 1) * (alts + 2) // 2,
        }
        return (
            "." if random.random() < missing else ",".join(str(random.randrange(99)) for _ in range(count[KEYS[key]]))
        )

    def sample(keys, alts):
        alleles = random.choices([*map(str, range(alts + 1)), "."], k=random.choice([1, 2, 2, 2]))
        return ":".join([random.choice("/|").join(alleles), *(value(key, alts, len(alleles) == 1) for key in keys)])

    lines = ["##fileformat=VCFv4.2", "##contig=<ID=chr1>", '##FORMAT=<ID=GT,Number=1,Type=String,Description="">']
    lines += ['##INFO=<ID=F,Number=0,Type=Flag,Description="a, Number=A">']
    for section in ("INFO", "FORMAT"):
        lines += [f'##{section}=<ID={key},Number={n},Type=Integer,Description="">' for key, n in KEYS.items()]
    lines.append("#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT ".replace(" ", "\t") + "\t".join(samples))
    for position in range(1, 60):
        alts = random.sample(["C", "G", "T", "AA"], random.choice([1, 2, 4]))
        info = [f"{key}={value(key, len(alts), missing=0)}" for key in random.sample([*KEYS], 3)] + [
            "F"
        ] * random.randrange(2)
        keys = random.sample([*KEYS], random.randrange(4))
        cells = ["chr1", str(position), ".", "A", ",".join(alts), ".", ".", ";".join(info), ":".join(["GT", *keys])]
        lines.append("\t".join([*cells, *(sample(keys, len(alts)) for _ in samples)]))
    Path("a.vcf").write_text("\n".join(lines) + "\n")


def cells(text):
    return [line.split("\t") for line in text.splitlines() if not line.startswith("#")]


@pytest.mark.parametrize("seed", range(12))
def test_vcf_commands_agree_with_bcftools(seed, gor, tiny_pieces):
    random = Random(seed)
    write_vcf(random, [f"s-{n}" for n in range(random.choice([1, 3, 40]))])
    settings = random_settings(random)
    assert gor("gor a.vcf | vcfsplit", **settings) == cells(
        pysam.bcftools.norm("-m-", "-N", "a.vcf").replace(".,.", ".")
    )
    wanted = cells(pysam.bcftools.query("-f", r"[%CHROM\t%POS\t%SAMPLE\t%GT\t%PR\t%N\n]", "a.vcf"))
    assert gor("gor a.vcf | calc x 1 | vcfsamples -f GT,PR,N | select 1,2,PN-N", **settings) == wanted
    wanted = cells(pysam.bcftools.query("-f", r"%INFO/PA\t%INFO/N\t%INFO/F\n", "a.vcf"))
    found = gor("gor a.vcf | unpack PA,N,F", **settings)
    assert [[row[-3] or ".", row[-2] or ".", row[-1].replace("0", ".")] for row in found] == wanted


def test_values_that_do_not_fit_their_number(gor):
    write_vcf(Random(1), ["s"])
    with open("a.vcf", "a") as file:
        file.write("chr1\t99\t.\tA\tC,G\t.\t.\tPA=1,2,3\tGT\t0/1\n")
    with pytest.raises(DataError, match=r"(?s)'1,2,3' has 3 values.*line 75"):
        gor("gor a.vcf | vcfsplit")
    gor("gor a.vcf | write a.gor")
    with pytest.raises(DataError, match="## lines"):
        gor("gor a.gor | vcfsplit")


@pytest.mark.parametrize(
    ("packed", "values"),
    [
        ('tag "x"; tags "no"; tag "y;z"; n 5 ;', ["x,y;z", "5"]),
        ("n=a%3Bb%09c%zz;tag=%", ["%", "a;b c%zz"]),
        ("note \"tag 'a'; n 1\"; n", ["", "1"]),
        ('tag "open; n=2', ['"open', "2"]),
        (".", ["", ""]),
    ],
)
def test_attributes(packed, values, gor):
    Path("a.gtf").write_text(f"1\ts\tgene\t1\t2\t.\t+\t.\t{packed}\n1\ts\tgene\t3\t4\t.\t+\t.\ttag=1;n=1\n")
    assert gor("gor a.gtf | unpack tag,n")[0][-2:] == values


@pytest.mark.parametrize("name", ["a.gff3", "a.GFF.gz"])
def test_annotation_files(name, gor, tiny_pieces):
    rows = [
        [chromosome, str(n), str(n + 9), "s", "exon", ".", "+", ".", f"ID={n}"]
        for chromosome in ("2", "10")
        for n in range(99)
    ]
    lines = (f"{r[0]}\ts\texon\t{int(r[1]) + 1}\t{r[2]}\t.\t+\t.\t{r[8]}\r\n" + "###\r\n" * (r[1] == "7") for r in rows)
    content = ("##gff-version 3\r\n" + "".join(lines) + "##FASTA\n>2\nACGT\n").encode()
    Path(name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    assert gor(f"nor {name}") == rows
    assert gor(f"gor {name}") == rows[99:] + rows[:99]
    assert gor(f"gor -p 2:5-6 {name}") == rows[5:7]
    with pytest.raises(DataError, match="line 12:"):
        gor(f"nor {name} | throwif Start = 9")


@pytest.mark.parametrize("name", ["a.bw", "a.bigBed"])
def test_big_files(name, gor):
    pybigtools = pytest.importorskip("pybigtools")
    last = 0.1 if name == "a.bw" else "name\t5"
    records = [(chromosome, n * 10, n * 10 + 10, last) for chromosome in ("chr10", "chr2") for n in range(3000)]
    pybigtools.open(name, "w").write({"chr2": 40_000, "chr10": 40_000, "chrX": 9}, records)
    rows = ["\t".join(map(str, record)).split("\t") for record in records]
    assert gor(f"gor {name}") == gor(f"nor {name}") == rows
    assert gor(f"gor -p chr2:15-30 {name}") == rows[3002:3004]
    assert gor(f"gor -overlap -p chr2:15-30 {name}") == rows[3001:3003]
    assert gor(f"gorrows -p chr2:5-30000 -step 9995 | join -snpseg -ic {name} | where #3 != 1") == []
    Path(name).write_bytes(Path(name).read_bytes()[:-100])
    with pytest.raises(DataError, match="truncated"):
        gor(f"gor {name}")


def test_thinning_keeps_counts_and_outliers():
    random, thinned, total = np.random.default_rng(1), PointThinner(is_flat=True), []
    for scale in (1, 1, 30, 5000):
        total.append(random.normal(0, scale, 200_000))
        thinned.add(Points.of(np.append(total[-1], np.nan), np.zeros(200_001)))
    points, values = thinned.points(), np.concatenate(total)
    assert len(points.x) < 140_000 and points.left_out == 4
    edges = np.arange(-64, 65) * 512
    assert (np.histogram(points.x, edges, weights=points.counts)[0] == np.histogram(values, edges)[0]).all()


def test_p_values_beyond_a_double():
    batch = Batch.of([[b"1e-400"], [b"0.01"], [b"0"], [b"NA"], [b"2.5E-1000"]])
    assert minus_log10(batch, 0, batch.doubles(0, "P")).tolist() == pytest.approx(
        [400, 2, np.inf, np.nan, 999.60206], nan_ok=True
    )


@pytest.mark.parametrize("plot", ["manhattan p", "track p,pos", "hist p,pos", "scatter pos,p"])
@pytest.mark.parametrize("rows", ["| top 0", "| top 1", "", "| merge <(gorrow chr2,1 | calc p 0)"])
def test_plots(plot, rows, gor):
    source = f"gorrows -p chr1:1-500 | calc p 1.0/pos {rows}"
    assert gor(f"{source} | plot {plot} a.svg -title '$a <b> $'") == []
    assert "&lt;b&gt;" in Path("a.svg").read_text()


def test_a_failed_plot_leaves_no_file(gor, folder):
    with pytest.raises(GorError, match="not a p-value"):
        gor("gorrows -p chr1:1-5 | plot manhattan pos a.png")
    assert list(folder.iterdir()) == []


def test_a_bigbed_s_fields_may_hold_spaces_or_nothing(gor):
    pybigtools = pytest.importorskip("pybigtools")
    records = [("chr1", n, n + 9, rest) for n, rest in enumerate(["gene one\t5\t+", "two\t\t-"] * 200_000)]
    pybigtools.open("a.bb", "w").write({"chr1": 500_000}, records)
    rows = ["\t".join(map(str, record)).split("\t") for record in records]
    assert gor("gor a.bb") == rows
    assert gor("gor -p chr1:399000-399001 a.bb") == rows[399_000:399_002]
