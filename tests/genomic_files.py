"""Seeded random reads and variants, stored by htslib, and the rows that pysam reads from them."""

import gzip
from pathlib import Path

import pysam
import pysam.bcftools
from tables import write_blocks

CONTIGS = ["1", "2", "10", "X", "MT", "GL000192.1"]
LENGTH = 60_000  # several of an index's smallest bins
READ_STORAGES = ["bam", "bam.bai", "bam.csi", "sam", "cram", "cram.crai"]
VARIANT_STORAGES = ["vcf", "vcf.gz", "vcf.gz.tbi", "vcf.gz.csi", "bcf", "bcf.csi"]
TAGS = ["XA:A:q", "NM:i:3", "AS:i:-70000", "Zb:i:4000000000", "XF:f:0.1", "XZ:Z:two words", "XB:B:C,200,1", "MD:Z:4"]
SPELT_TAGS = {"XZ": "two-words", "XB": "[200,1]"}


def shown(contig):
    return {"MT": "chrM", "GL000192.1": contig}.get(contig, "chr" + contig)


def write_reference(random):
    """ref.fa, under the names that GOR shows and as they are stored."""
    bases = {contig: "".join(random.choices("ACGT", k=200)) * (LENGTH // 200) for contig in CONTIGS}
    for name, spelt in (("ref.fa", shown), ("stored.fa", str)):
        Path(name).write_text("".join(f">{spelt(contig)}\n{bases[contig]}\n" for contig in CONTIGS))
        pysam.faidx(name)
    return {shown(contig): bases[contig] for contig in CONTIGS}


def random_loci(random, count, spread):
    contigs = random.sample(range(len(CONTIGS)), random.randint(1, len(CONTIGS)))
    return sorted((random.choice(contigs), random.randint(2, spread)) for _ in range(count))


def random_cigar(random, longest_skip):
    middle = []
    for _ in range(random.choice([0, 0, 1, 3])):
        letter = random.choice("IDN")
        middle += [
            (random.randint(1, longest_skip if letter == "N" else 4), letter),
            (random.randint(1, 9), "M"),
        ]
    return [*[(2, "S")] * random.randrange(2), (random.randint(1, 40), "M"), *middle, *[(3, "H")] * random.randrange(2)]


def random_reads(random, count, spread=30_000, longest_skip=9000):
    """Lines of SAM, as cells."""
    reads = []
    for number, (contig, position) in enumerate(random_loci(random, count, spread)):
        cigar = random_cigar(random, longest_skip)
        size = sum(length for length, letter in cigar if letter in "MIS")
        flag = random.choice([0, 16, 256, 1024, 4])
        cells = [f"r{number}", flag, CONTIGS[contig], position, 0 if flag == 4 else random.randrange(61)]
        cells += ["*" if flag == 4 else "".join(f"{length}{letter}" for length, letter in cigar), "*", 0, 0]
        cells += ["".join(random.choices("ACGTN", k=size)), "".join(random.choices('!"5I', k=size))]
        reads.append([*map(str, cells), *random.sample(TAGS, random.randrange(4))])
    return reads


def store_reads(random, stem, reads, storage):
    """Give the file's name, and its rows."""
    kind, _, index = storage.partition(".")
    name, head = f"{stem}.{kind}", "".join(f"@SQ\tSN:{contig}\tLN:{LENGTH}\n" for contig in CONTIGS)
    Path(stem + ".sam").write_text(head + "".join("\t".join(read) + "\n" for read in reads))
    if kind == "cram":
        Path(name + ".ref").write_text("stored.fa\n")
        options = ["-O", "cram,seqs_per_slice=20,store_md=1,store_nm=1", "-T", "stored.fa"]
        pysam.view("--no-PG", *options, "-o", name, stem + ".sam", catch_stdout=False)
    elif kind == "bam":
        pysam.view("--no-PG", "-b", "-o", name, stem + ".sam", catch_stdout=False)
        write_blocks(name, gzip.decompress(Path(name).read_bytes()), random)
    if index:
        pysam.index(*["-c", "-m", "8"] * (index == "csi"), name)
    with pysam.AlignmentFile(stem + ".sam") as file:
        return name, sorted((_row(read) for read in file if not read.is_unmapped), key=lambda row: row[0])


def _row(read):
    name, flag, contig, position, mapq, cigar, mate, mate_position, insert, bases, qualities, *rest = (
        read.to_string().split("\t")
    )
    tags = {tag[:2]: SPELT_TAGS.get(tag[:2], tag[5:]) for tag in rest}
    row = [shown(contig), position, str(read.reference_end), name, flag, mapq, cigar, tags.pop("MD", "")]
    listed = "".join(f"{key}={tags[key]} " for key in sorted(tags, key=lambda key: key[::-1]))
    return [*row, mate, mate_position, insert, bases, qualities, listed + "RB="]


VCF_HEAD = """##fileformat=VCFv4.2
##FILTER=<ID=PASS,Description="All filters passed">
##INFO=<ID=DP,Number=1,Type=Integer,Description="Depth">
##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">
""" + "".join(f"##contig=<ID={contig},length={LENGTH}>\n" for contig in CONTIGS)
VCF_NAMES = "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tA\tB\n"


def random_variants(random, count, spread=50_000):
    return [
        [
            *(CONTIGS[contig], str(position), f"v{number}", "A" * random.choice([1, 1, 4, 300]), "T"),
            *(str(random.randrange(99)), "PASS", f"DP={number}", "GT", *random.choices(["0/0", "0|1", "./."], k=2)),
        ]
        for number, (contig, position) in enumerate(random_loci(random, count, spread))
    ]


def store_variants(random, stem, variants, storage):
    """Give the file's name, and its rows."""
    text = VCF_HEAD + VCF_NAMES + "".join("\t".join(cells) + "\n" for cells in variants)
    name = f"{stem}.{storage.removesuffix('.tbi').removesuffix('.csi')}"
    Path(stem + ".vcf").write_text(text)
    if storage.startswith("bcf"):
        pysam.bcftools.view("--no-version", "-Ob", "-o", name, stem + ".vcf", catch_stdout=False)
    elif storage.startswith("vcf.gz"):
        write_blocks(name, text.encode(), random)
    if storage.endswith(("tbi", "csi")):
        pysam.bcftools.index("-t" if storage.endswith("tbi") else "-m8", name)
    return name, sorted(([shown(cells[0]), *cells[1:]] for cells in variants), key=lambda row: row[0])


def store_any(random, stem, count, storage):
    if storage in READ_STORAGES:
        return store_reads(random, stem, random_reads(random, count), storage)
    return store_variants(random, stem, random_variants(random, count), storage)
