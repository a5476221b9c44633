"""Joins, merges, ranges and PGOR on files that spell and order their chromosomes differently, against a model."""

import gzip
import os
from pathlib import Path
from random import Random
from threading import Thread

import pysam
import pytest
from tables import as_text, locus, random_settings, write_blocks

from gorpy.errors import DataError

STEMS = ["1", "10", "2", "25", "3", "M", "X", "GL000220.1", "Un_7"]
NAMES = ["Chrom", "Pos", "Stop", "Id"]
STYLES = {
    "ucsc": lambda stem, random: "chr" + stem,
    "ensembl": lambda stem, random: "MT" if stem == "M" else stem,
    "tair": lambda stem, random: "Chr" + stem,
    "cattle": lambda stem, random: "chr" + stem if stem in ("1", "10", "2", "3", "M", "X") else stem,
    "any": lambda stem, random: (
        random.choice(["chr", "", "CHR"]) + (random.choice(["M", "MT"]) if stem == "M" else stem)
    ),
}
STORAGES = ["gor", "gorz", "natural", "gz", "bgz", "parquet", "gord"]
# Ways to read a file that hide more and more of what it is.
READINGS = ["{}", "{}", "<(gor {} | where Pos >= 0)", "<(gor {} | sort genome)", "<(gorcmd {{cat {}.txt}})"]


def key(name):
    stem = name[3:] if name.lower().startswith("chr") else name
    return "M" if stem == "MT" else stem


def partner(name, rows):
    """The name that these rows have for a chromosome."""
    names = {row[0] for row in rows if key(row[0]) == key(name)}
    return name if name in names else max(names, default=None)


def random_table(random, label, has_twins=False):
    style = STYLES[random.choice([*STYLES])]
    names = [style(stem, random) for stem in ["2", *random.sample(STEMS[:2] + STEMS[3:], random.randint(0, 8))]]
    if has_twins:
        names = [name for name in names if key(name) != "1"] + ["1", "chr1"]
    rows = []
    # No two rows are at one position, so that ties need no rule.
    for number, place in enumerate(random.sample(range(1, 100), random.choice([12, 90]))):
        start = (3 * place + ord(label) % 3) * random.choice([1, 1, 600_000])
        name = names[number] if number < len(names) else random.choice(names)
        rows.append([name, str(start), str(start + random.choice([1, 9, 90])), f"{label}{number}"])
    return sorted(rows, key=locus)


def store(gor, random, stem, rows):
    storage, names = random.choice(STORAGES), sorted({row[0] for row in rows})
    random.shuffle(names)
    text = as_text(rows if storage == "gor" else sorted(rows, key=lambda row: names.index(row[0])), NAMES)
    name = stem + {"gz": ".gor.gz", "bgz": ".gor.gz"}.get(storage, ".gor")
    if storage == "bgz":
        write_blocks(name, text.encode(), random)
    else:
        Path(name).write_bytes(gzip.compress(text.encode()) if storage == "gz" else text.encode())
    if storage in ("gorz", "parquet"):
        gor(f"gor {name} | write {(name := f'{stem}.{storage}')}")
    if storage == "gord":
        lines = []
        for number, chromosome in enumerate(names):
            own = [row for row in rows if row[0] == chromosome]
            Path(f"{stem}{number}.gor").write_text(as_text(own, NAMES))
            lines.append(f"{stem}{number}.gor\t\t{chromosome}\t{own[0][1]}\t{chromosome}\t{own[-1][1]}\n")
        if len({*map(key, names)}) == len(names):  # as entries, two spellings would be one chromosome
            Path(name := f"{stem}.gord").write_text("## LINE_FILTER = false\n" + "".join(lines))
    Path(name + ".txt").write_text(as_text(rows, NAMES))
    return name


def joined(lefts, rights):
    return [
        [*left, right[3]]
        for left in lefts
        for name in [partner(left[0], rights)]
        for right in rights
        if right[0] == name and int(left[1]) < int(right[2]) and int(right[1]) < int(left[2])
    ]


def merged(tables):
    first = {}
    rows = [[first.setdefault(key(row[0]), row[0]), *row[1:]] for table in tables for row in table]
    return sorted(rows, key=locus)


def respelt(random, name):
    return STYLES["any"](key(name), random)


@pytest.mark.parametrize("seed", range(40))
def test_joins(gor, tiny_pieces, seed):
    random = Random(seed)
    lefts, rights = random_table(random, "l", seed % 5 == 0), random_table(random, "r", seed % 7 == 0)
    left, right = (random.choice(READINGS).format(store(gor, random, *each)) for each in [("a", lefts), ("b", rights)])
    settings, pairs = random_settings(random), joined(lefts, rights)
    assert gor(f"gor {left} | join -segseg -r {right}", **settings) == pairs
    found = {(row[0], row[4]) for row in pairs}
    assert {(row[0], row[3]) for row in gor(f"gor {left} | join -segseg -ir {right}", **settings)} == found
    nearest = gor(f"gor {left} | nearest -segseg {right}", **settings)
    assert [[*row[:4], row[-1]] for row in nearest if row[4] == "0"] == pairs
    assert [row[:4] for row in nearest if not row[4]] == [row for row in lefts if not partner(row[0], rights)]


@pytest.mark.parametrize("seed", range(30))
def test_merges(gor, tiny_pieces, seed):
    random = Random(seed)
    tables = [random_table(random, stem) for stem in "abc"[: random.randint(2, 3)]]
    files = [store(gor, random, stem, rows) for stem, rows in zip("abc", tables, strict=False)]
    inputs, settings, rows = [random.choice(READINGS).format(f) for f in files], random_settings(random), merged(tables)
    assert gor(f"gor {' '.join(inputs)}", **settings) == rows
    assert gor(f"gor {' | merge '.join(inputs)}", **settings) == rows
    name, start = locus(row := random.choice(rows))
    typed, listed = respelt(random, row[0]), " ".join(files)
    inside = [each for each in rows if each[0] == row[0] and int(each[1]) >= start]
    ranged = gor(f"gor -p {typed}:{start}- {listed}", **settings)
    assert [[key(each[0]), *each[1:]] for each in ranged] == [[key(each[0]), *each[1:]] for each in inside]
    assert len({each[0] for each in ranged}) == 1
    assert gor(f"gor -seek {typed}:{start} {listed}", **settings) == [r for r in rows if locus(r) >= (name, start)]
    assert gor(f"gor {files[0]} | join -segseg -r <(gor {listed})", **settings) == joined(tables[0], rows)


@pytest.mark.parametrize("seed", range(30))
def test_ranges(gor, tiny_pieces, seed):
    random = Random(seed)
    rows = random_table(random, "a")
    file, settings = store(gor, random, "a", rows), random_settings(random)
    name, start = locus(row := random.choice(rows))
    typed, source = respelt(random, row[0]), random.choice(READINGS).format(file)
    inside = [each for each in rows if each[0] == row[0] and start <= int(each[1]) <= start + 20]
    asked = f"{typed}:{start}-{start + 20}"
    assert gor(f"gor -p {asked} {source}", **settings) == inside
    assert gor(f"create x = gor {source}; gor -p {asked} [x]", **settings) == inside
    assert gor(f"gor {source} | join -snpsnp -i -p {asked} -maxseg 0 {file}", **settings) == inside
    assert gor(f"gor -seek {typed}:{start} {file}", **settings) == [r for r in rows if locus(r) >= (name, start)]
    assert gor(f"gor {source} | upto {typed}:{start}", **settings) == [r for r in rows if locus(r) <= (name, start)]


@pytest.mark.parametrize("seed", range(8))
def test_pgor(gor, seed):
    random = Random(seed)
    lefts, rights = random_table(random, "l", has_twins=seed % 4 == 0), random_table(random, "r")
    left, right = store(gor, random, "a", lefts), store(gor, random, "b", rights)
    Path("sizes").write_text(random.choice(["chr1\t200000000\nchr2\t200000000\nchrM\t9\n", "2\t200000000\nMT\t9\n"]))
    Path("config").write_text("buildSizeFile\tsizes\n")
    split, source = random.choice(["", "-split 100000000"]), random.choice(READINGS[:4]).format(left)

    def run(query):
        return gor(query, config="config", threads=1)

    def keyed(rows):
        return sorted([key(row[0]), *row[1:]] for row in rows)

    assert keyed(run(f"pgor {split} {source} | join -segseg -r {right}")) == keyed(joined(lefts, rights))
    if seed % 4:
        assert run(f"pgor {split} {source} | merge {right}") == run(f"gor {source} | merge {right}")
        assert run(f"pgor {split} {left} | where Chrom = '#{{CHROM}}'") == lefts


def test_a_named_pipe_is_not_opened_again(gor):
    Path("a.gor").write_text("#Chrom\tPos\n25\t5\nchr1\t5\nchr3\t5\n")
    os.mkfifo("b.gor")
    writer = Thread(target=Path("b.gor").write_text, args=["#Chrom\tPos\n1\t5\n25\t5\n3\t5\n"], daemon=True)
    writer.start()
    assert len(gor("gor a.gor | join -snpsnp <(gor b.gor)")) == 3
    writer.join()


@pytest.mark.parametrize("ending", ["sam", "bam"])
def test_reads_of_another_build_are_refused(gor, ending):
    header = pysam.AlignmentHeader.from_references(["1", "MT"], [1000, 16569])
    with pysam.AlignmentFile(f"a.{ending}", "wb" if ending == "bam" else "w", header=header) as file:
        for name in header.references:
            file.write(pysam.AlignedSegment.fromstring(f"r\t0\t{name}\t5\t60\t2M\t*\t0\t0\tAC\tII", header))
    Path("v.vcf").write_text(
        "##fileformat=VCFv4.2\n##contig=<ID=chr1,length=1000>\n##contig=<ID=chrM,length=16571>\n"
        "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\nchr1\t5\t.\tA\tC\t.\t.\t.\nchrM\t5\t.\tA\tC\t.\t.\t.\n"
    )
    assert len(gor(f"gor -p 1 v.vcf | join -snpseg -i a.{ending}")) == 1
    with pytest.raises(DataError, match="16571 bases on the left, and chrM has 16569"):
        gor(f"gor v.vcf | join -snpseg -i a.{ending}")
    assert len(gor(f"gor v.vcf | join -snpseg -i -anybuild a.{ending}")) == 2


def test_sizes_and_references_take_any_spelling(gor):
    Path("r.fa").write_text(">1\nACGTACGT\n>25\nGGGG\n>3\nTT\n>MT\nCCCC\n")
    Path("a.bed").write_text("25\t0\t1\nChr1\t2\t8\nchrM\t0\t3\n")
    assert [row[-1] for row in gor("gor a.bed | calc b refbase(#1,#3)", reference="r.fa")] == ["G", "T", "C"]
    assert [row[2] for row in gor("gor a.bed | group chrom", reference="r.fa")] == ["4", "8", "4"]
    gaps = [["25", "1", "4"], ["3", "0", "2"], ["Chr1", "0", "2"], ["chrM", "3", "4"]]
    for query in ["gor a.bed", "gor a.bed | sort genome", "pgor a.bed"]:
        assert gor(query + " | complement", reference="r.fa") == gaps
