"""Written VCFs, against a model of their records and against bcftools as pysam bundles it."""

import gzip
from pathlib import Path
from random import Random
from urllib.parse import unquote

import pysam
import pysam.bcftools
import pytest

from gorpy.errors import DataError

DEFINITIONS = [
    '##INFO=<ID=DP,Number=1,Type=Integer,Description="Depth, in all">',
    '##INFO=<ID=AC,Number=A,Type=Integer,Description="Count">',
    '##INFO=<ID=DB,Number=0,Type=Flag,Description="Known">',
    '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
]
SAMPLES = ["NA-1", "s1", "S1", "002", "REF"]
NOTES = ["", "plain", "a b", "a;b=c", "50%", "%3B", "x,y", "é"]


def store_vcf(random, name="a.vcf", declares_contigs=True):
    """Store a VCF with its contigs in a random order. Return its samples, and its records as lists of cells."""
    contigs = random.sample(["1", "2", "10", "X", "MT", "chr7", "GL000192.1"], random.randint(1, 7))
    samples = random.sample(SAMPLES, random.choice([0, 1, 3, 5]))
    records = []
    for contig in contigs:
        for position in sorted(random.sample(range(1, 900), random.randint(1, 9))):
            alts = random.sample(["C", "G", "TT"], random.randint(1, 2))
            items = [f"DP={random.randrange(50)}", "AC=" + ",".join(random.choices("123", k=len(alts))), "DB"]
            info = ";".join(random.sample(items, random.randint(0, 3))) or "."
            calls = [f"{random.choice('.01')}/{random.randint(0, len(alts))}" for _ in samples]
            site = [contig, str(position), ".", "A", ",".join(alts), "9", "PASS", info]
            records.append([*site, "GT", *calls] if samples else site)
    names = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO"] + (["FORMAT", *samples] if samples else [])
    declared = [f"##contig=<ID={contig},length=1000>" for contig in contigs if declares_contigs]
    lines = ["##fileformat=VCFv4.2", *declared, *DEFINITIONS, *map("\t".join, [names, *records])]
    Path(name).write_text("\n".join(lines) + "\n")
    return samples, records


def through_bcf(name, capfd):
    """Return a VCF's samples and records as they come back from BCF, which takes only what the header defines."""
    capfd.readouterr()
    old = pysam.set_verbosity(3)
    try:
        pysam.bcftools.view("-Ob", "-o", "checked.bcf", name, catch_stdout=False)
        assert not pysam.bcftools.view.get_messages() and not capfd.readouterr().err
    finally:
        pysam.set_verbosity(old)
    records = [line.split("\t") for line in pysam.bcftools.view("-H", "checked.bcf").splitlines()]
    with pysam.VariantFile("checked.bcf") as file:
        return list(file.header.samples), records


def keys_of(info):
    return {key: unquote(value) for key, _, value in (item.partition("=") for item in info.split(";") if item != ".")}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    "query",
    [
        "gor a.vcf",
        "nor a.vcf",
        "pgor a.vcf",
        "gor a.vcf | unpack DP,AC,DB | sort genome",
        "create x = gor a.vcf; gor [x]",
        "gor a.vcf | select 1,2,8-,3-7",
        "cmd -s vcf {cat a.vcf} | sort genome",
    ],
)
def test_a_copy_has_the_same_bytes(query, seed, gor, tiny_pieces):
    store_vcf(Random(seed), declares_contigs=seed % 2)
    gor(f"{query} | write b.vcf.gz")
    assert gzip.decompress(Path("b.vcf.gz").read_bytes()) == Path("a.vcf").read_bytes()


@pytest.mark.parametrize("seed", range(15))
def test_other_columns_go_into_info(seed, gor, capfd, tiny_pieces):
    random = Random(seed)
    samples, records = store_vcf(random)
    notes = {position: random.choice(NOTES) for position in {record[1] for record in records}}
    Path("notes.tsv").write_text("#POS\tmy note\n" + "".join(f"{key}\t{note}\n" for key, note in notes.items()))
    steps = "unpack DP,DB | replace DP DP*2 | replace DB 1-DB | calc half POS/2 | map notes.tsv -c POS -h"
    gor(f"gor a.vcf | {steps} | write -i TABIX b.vcf.gz")
    found_samples, found = through_bcf("b.vcf.gz", capfd)
    assert found_samples == samples
    assert [each[:7] + each[8:] for each in found] == [each[:7] + each[8:] for each in records]
    for record, written in zip(records, found, strict=True):
        keys = keys_of(record[7]) | {"half": f"{int(record[1]) / 2:g}"}
        if "DP" in keys:
            keys["DP"] = str(2 * int(keys["DP"]))
        if keys.pop("DB", None) is None:
            keys["DB"] = ""
        if notes[record[1]]:
            keys["my_note"] = notes[record[1]]
        assert keys_of(written[7]) == keys
    with pysam.VariantFile("b.vcf.gz") as file:
        assert [file.header.info[key].type for key in ("DP", "DB", "half")] == ["Integer", "Flag", "Float"]
        for contig in file.header.contigs:
            assert [each.pos for each in file.fetch(contig)] == [int(each[1]) for each in records if each[0] == contig]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    "query",
    [
        "gor a.vcf | select 1,2,4,5",
        "gor a.vcf | hide INFO | calc share 0.5 | replace FILTER 'low;odd'",
        "gor a.vcf | replace INFO if(INFO='.','X=1,2',INFO+';Y')",
        "gor a.vcf | join -snpsnp -l <(gor a.vcf | unpack AC | top 3) -rprefix other",
        "gor a.vcf | merge <(gorrow chr5,7 | calc REF 'A' | calc ALT 'T' | calc n 3)",
        "gor a.vcf | unpack AC | vcfsplit | replace AC AC",
        "gor a.gor | calc keep 1",
        "gor a.gor | join -snpsnp -ic a.gor",
    ],
)
def test_whatever_is_written_is_valid(query, seed, gor, capfd):
    samples, _ = store_vcf(Random(seed))
    Path("a.gor").write_text(Path("a.vcf").read_text().replace("\tREF\n", "\tR\n"))
    gor("gor a.gor | sort genome | write a.gor")
    gor(f"{query} | write b.vcf")
    found_samples, found = through_bcf("b.vcf", capfd)
    assert len(found) == len(gor(query))
    assert len(found_samples) == (0 if "select" in query else len(samples))


def test_forks_get_their_own_headers(gor, capfd):
    samples, records = store_vcf(Random(3))
    gor("gor a.vcf | calc odd mod(POS,2) | write -f odd -r -i TABIX #{fork}.vcf.gz")
    for odd in (0, 1):
        assert through_bcf(f"{odd}.vcf.gz", capfd) == (samples, [each for each in records if int(each[1]) % 2 == odd])


def test_a_refusal_leaves_no_file(gor, folder):
    store_vcf(Random(1))
    with pytest.raises(DataError, match="QUAL"):
        gor("gor a.vcf | rownum | replace QUAL if(rownum>1,'high','9') | write b.vcf")
    assert not list(folder.glob("*b.vcf*"))


@pytest.mark.parametrize("seed", range(6))
def test_joined_values_stay_with_their_alleles(gor, seed):
    random, alleles = Random(seed), ["C", "G", "T", "AT", "AGG"]
    header = ["##fileformat=VCFv4.2", DEFINITIONS[1], "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO"]
    ours, theirs, expected = [], [], []
    for position in range(200, 8000, 200):
        own, other = (random.sample(alleles, random.randint(1, 3)) for _ in range(2))
        counts = {allele: str(random.randrange(99)) for allele in other}
        padding = random.choice(["", "C"])  # the same changes, spelt with a longer REF
        spelt = ",".join(allele + padding for allele in other)
        ours.append(f"1\t{position}\t.\tA\t{','.join(own)}\t.\t.\t.")
        theirs.append(f"1\t{position}\t.\tA{padding}\t{spelt}\t.\t.\tAC={','.join(counts.values())}")
        expected += [[allele, f"AC={counts[allele]}" if allele in counts else "."] for allele in own]
    for name, records in (("a.vcf", ours), ("b.vcf", theirs)):
        Path(name).write_text("\n".join([*header, *records, ""]))
    gor("gor a.vcf | varjoin -l -r <(gor b.vcf | unpack AC | select 1,2,REF,ALT,AC) | vcfsplit | write c.vcf")
    assert gor("nor c.vcf | select ALT,INFO") == expected
