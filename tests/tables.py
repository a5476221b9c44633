"""Seeded random tables, and the ways in which one can be stored."""

import gzip
from pathlib import Path

import pysam

from gorpy.formats.bgzf.blocks import END, compress_blocks

CHROMOSOMES = ["chr1", "chr10", "chr2", "chr9", "chrUn_gl000220_random", "chrUn_gl000221_random", "chrX"]
NAMES = ["Chrom", "Pos", "Stop", "Ref", "Key", "Id"]
STORAGES = ["gor", "gorz", "natural", "gz", "natural-gz", "untidy", "csv"]
STORAGES += ["bgz", "natural-bgz", "natural-csi", "parquet"]


def locus(row):
    return row[0].encode(), int(row[1])


def random_rows(random, count, spread=None):
    """In genomic order, with ties, empty segments and a few long ones."""
    chromosomes = random.sample(CHROMOSOMES, random.randint(1, len(CHROMOSOMES)))
    spread = spread or random.choice([8, 100, 3000])
    base = random.choice([0, 0, 0, 2**33])
    rows = []
    for number in range(count):
        position = base + random.randrange(spread)
        length = random.choice([0, 1, 1, 3, 10, spread // 2 if random.random() < 0.2 else 2])
        cells = [
            position,
            position + length,
            "ACGTAC"[: random.randrange(6)],
            random.choice(["a", "A", "b", ""]),
            number,
        ]
        rows.append([random.choice(chromosomes), *map(str, cells)])
    return sorted(rows, key=locus)


def as_text(rows, names=NAMES):
    return "".join("\t".join(row) + "\n" for row in [["#" + names[0], *names[1:]], *rows])


def write_blocks(name, content, random):
    """Block gzip with small blocks, so that lines and records lie across them."""
    most, blocks = random.choice([40, 400, 4000]), []
    while content:
        size = random.randint(1, most)
        blocks.append(compress_blocks(memoryview(content[:size]), 1))
        content = content[size:]
    Path(name).write_bytes(b"".join(blocks) + END)


def store(gor, random, stem, rows, storage, names=NAMES):
    """Write the rows, and give the file's name."""
    if storage.startswith("natural") or storage == "untidy":
        order = random.sample(CHROMOSOMES, len(CHROMOSOMES))
        rows = sorted(rows, key=lambda row: order.index(row[0]))
    text = as_text(rows, names)
    if storage == "untidy":
        extras = ["", "", "", "", "\r\n", "## a note\r\n", "\t\t\r\n"]
        text = "\ufeff" + "".join(line + "\r\n" + random.choice(extras) for line in text.splitlines()).removesuffix(
            "\r\n"
        )
    if storage.endswith(("bgz", "csi")):
        name = stem + ".gor.gz"
        write_blocks(name, text.encode(), random)
        if storage.endswith("csi") and all(0 < int(row[1]) < 2**31 for row in rows):
            end = 2 if all(row[1] != row[2] for row in rows) else 1
            pysam.tabix_index(name, force=True, seq_col=0, start_col=1, end_col=end, csi=True, min_shift=4)
        return name
    name = stem + {"gz": ".gor.gz", "natural-gz": ".gor.gz", "csv": ".csv"}.get(storage, ".gor")
    content = text.replace("\t", ",").encode() if storage == "csv" else text.encode()
    Path(name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    if storage in ("gorz", "parquet"):
        gor(f"gor {name} | write {stem}.{storage}")
        return f"{stem}.{storage}"
    return name


def random_settings(random):
    return {"batch_rows": random.choice([0, 0, 0, 1, 3, 17]), "threads": random.choice([1, 2, 3])}
