"""BCF records against what bcftools prints."""

import gzip
import struct
from pathlib import Path
from random import Random

import numpy as np
import pysam.bcftools
import pytest
from tables import write_blocks

from gorpy.errors import DataError

TYPES = {"I": "Integer", "F": "Float", "S": "String"}
FILTERS = ["q10", "a_filter_with_a_long_name"]


def head(samples, version="4.2"):
    lines = [f"##fileformat=VCFv{version}", '##INFO=<ID=DB,Number=0,Type=Flag,Description="ID=x,IDX=9">']
    lines += [f'##FILTER=<ID={name},Description="">' for name in FILTERS]
    lines += [f'##INFO=<ID=Unused{n},Number=0,Type=Flag,Description="">' for n in range(130)]  # keys of two bytes
    for kind in ("INFO", "FORMAT"):
        lines += [f'##{kind}=<ID={key},Number=.,Type={name},Description="">' for key, name in TYPES.items()]
    lines += ['##FORMAT=<ID=GT,Number=1,Type=String,Description="">', "##contig=<ID=chr1>"]
    names = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO"]
    names += ["FORMAT", *(f"S{n}" for n in range(samples))] * (samples > 0)
    return "\n".join([*lines, "\t".join(names), ""])


def random_float(random):
    ties = random.randrange(10**6) / 2 ** random.randrange(8)
    edges = random.choice([0.0, -0.0, 1e-4, 9.999995, 99999.95, 999999.0, 999999.5, "inf", "-inf", "nan", 1e-40])
    return str(random.choice([ties, edges, random.randrange(99), random.uniform(-1, 1) * 10 ** random.randint(-6, 8)]))


def random_value(random, key, version):
    if key == "GT":
        alleles = random.choices([".", "0", "1", "9", "10", "70"], k=random.choice([1, 2, 2, 3]))
        marked = "".join(random.choice("/|") + allele for allele in alleles)
        return marked[version < "4.4" or random.random() < 0.5 :]
    item = {
        "I": lambda: str(random.randint(-120, 127) * random.choice([1, 1, 200, 10**7])),
        "F": lambda: random_float(random),
        "S": lambda: random.choice(["x", "é", "some text" * 20]),
    }[key]
    return ",".join("." if random.random() < 0.1 else item() for _ in range(random.choice([1, 1, 1, 2, 16])))


def random_record(random, position, samples, version):
    def some(items):
        return random.sample(items, random.randint(0, len(items)))

    info = [key if key == "DB" else f"{key}={random_value(random, key, version)}" for key in some([*TYPES, "DB"])]
    cells = ["chr1", str(position), random.choice([".", "rs1;rs2"]), "A" * random.choice([1, 14, 15, 300])]
    cells += [",".join(some(["T", "<DEL>", "*"])) or ".", random.choice([".", random_float(random)])]
    cells += [";".join(some(FILTERS)) or random.choice([".", "PASS"]), ";".join(info) or "."]
    if samples:
        keys = ["GT"] * (random.random() < 0.8) + some([*TYPES])
        given = (keys[: random.randint(1, 5)] for _ in range(samples))  # the last fields may be dropped
        cells += [":".join(keys) or "."]
        cells += [":".join(random_value(random, key, version) for key in each) or "." for each in given]
    return "\t".join(cells) + "\n"


def as_bcf(text, kind="b"):
    Path("a.vcf").write_text(text)
    pysam.bcftools.view("--no-version", f"-O{kind}", "-o", "made", "a.vcf", catch_stdout=False)
    Path("made").rename("a.bcf")
    return [line.split("\t") for line in pysam.bcftools.view("-H", "a.bcf").splitlines()]


@pytest.mark.parametrize("seed", range(16))
def test_any_columns_are_as_bcftools_prints_them(seed, gor):
    random = Random(seed)
    samples, version = [0, 1, 3, 40][seed % 4], random.choice(["4.2", "4.4"])
    records = (random_record(random, position, samples, version) for position in range(150))
    rows = as_bcf(head(samples, version) + "".join(records))
    assert gor("gor a.bcf") == gor("nor a.bcf") == rows
    for _ in range(12):
        first, last = sorted(random.choices(range(3, min(len(rows[0]), 12) + 1), k=2))
        assert gor(f"nor a.bcf | select {first}-{last}") == [row[first - 1 : last] for row in rows]


def test_floats_are_as_bcftools_prints_them(gor):
    values = np.random.default_rng(1).integers(0x38000000, 0x4A000000, (200, 200), np.uint32).view(np.float32)
    lines = (f"chr1\t1\t.\tA\t.\t.\t.\tF={','.join(map(repr, row))}\n" for row in values.tolist())
    assert as_bcf(head(0) + "".join(lines)) == gor("gor a.bcf")


@pytest.mark.parametrize("kind", "uvz")
def test_whatever_bcftools_has_written_under_the_name(kind, gor):
    rows = as_bcf(head(2) + "chr1\t5\t.\tA\tT\t3.5\tPASS\tDB\tGT\t0/1\t1|1\n", kind)
    assert gor("gor a.bcf") == rows


def test_a_header_may_skip_numbers_or_give_none(gor):
    rows = as_bcf(head(1) + "chr1\t5\t.\tA\tT\t.\tq10\tDB;I=4\tGT:F\t0/1:2.5\n")
    content = gzip.decompress(Path("a.bcf").read_bytes())
    size = 9 + int.from_bytes(content[5:9], "little")
    lines = content[9:size].split(b"\n")
    skipping = [line for line in lines if b"Unused" not in line]
    implicit = [
        line.rpartition(b",IDX=")[0] + b">" if b",IDX=" in line else line for line in lines if b"PASS" not in line
    ]
    for text in map(b"\n".join, (skipping, implicit)):
        write_blocks("b.bcf", content[:5] + struct.pack("<I", len(text)) + text + content[size:], Random(1))
        assert gor("gor b.bcf") == rows


def test_a_written_vcf_keeps_the_header(gor):
    as_bcf(head(1) + "chr1\t5\t.\tA\tT\t.\tq10\tDB\tGT\t0/1\n")
    gor("gor a.bcf | write b.vcf")
    assert Path("b.vcf").read_text() == pysam.bcftools.view("--no-version", "a.bcf")


@pytest.mark.parametrize(
    ("place", "new", "problem"),
    [(0, 3, "too short"), (8, 1, "no contig"), (28, 2, "number of samples"), (32, 0xE7, "fit"), (31, 9, "fit")],
)
def test_a_damaged_record_is_an_error(place, new, problem, gor):
    as_bcf(head(1) + "chr1\t5\t.\tA\tT\t.\t.\t.\tGT\t0/1\n")
    content = bytearray(gzip.decompress(Path("a.bcf").read_bytes()))
    content[9 + int.from_bytes(content[5:9], "little") + place] = new
    write_blocks("a.bcf", bytes(content), Random(1))
    with pytest.raises(DataError, match=f"a.bcf is truncated or damaged.*{problem}"):
        gor("gor a.bcf")
