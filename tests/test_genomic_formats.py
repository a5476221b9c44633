"""Reads and variants in every format and with every index, against pysam; and what becomes of damaged files."""

import gzip
import shutil
from pathlib import Path
from random import Random

import pysam
import pytest
from genomic_files import READ_STORAGES, VARIANT_STORAGES, store_any, write_reference
from tables import as_text, locus, random_settings, write_blocks

from gorpy.errors import DataError, GorError

STORAGES = READ_STORAGES + VARIANT_STORAGES
OWN_SCANS = [storage for storage in STORAGES if storage.startswith(("bam", "vcf"))]
# The others start a process for each query.
SEEDED = [(storage, seed) for storage in STORAGES for seed in range(12 if storage in OWN_SCANS else 1)]


@pytest.fixture
def stored():
    def store(storage, seed, count=300, stem="a"):
        random = Random(seed)
        write_reference(random)
        return random, *store_any(random, stem, count, storage)

    return store


@pytest.mark.parametrize(("storage", "seed"), SEEDED)
def test_ranges(storage, seed, stored, gor, tiny_pieces):
    random, name, rows = stored(storage, seed)
    assert gor(f"gor {name}") == rows
    for _ in range(6 if storage in OWN_SCANS else 2):
        chromosome, start = locus(random.choice(rows))
        start += random.choice([-1, 0, 1])
        stop = start + random.choice([0, 50, 20_000])
        for option, most in ((f"-p {{}}:{start}-{stop}", (chromosome, stop)), (f"-seek {{}}:{start}", (b"z", 0))):
            wanted = [row for row in rows if (chromosome, start) <= locus(row) <= most]
            assert gor(f"gor {option.format(chromosome.decode())} {name}", **random_settings(random)) == wanted


@pytest.mark.parametrize(("storage", "seed"), SEEDED)
def test_either_side_of_a_sparse_join(storage, seed, stored, gor, tiny_pieces, folder):
    random, name, rows = stored(storage, seed)
    probes = sorted(
        ([row[0], str(int(row[1]) + random.choice([0, 0, 2]))] for row in random.sample(rows, 6)), key=locus
    )
    (folder / "probes.gor").write_text(as_text(probes, ["Chrom", "Pos"]))
    is_read = storage in READ_STORAGES

    def meets(probe, row):
        first = int(row[1])
        last = int(row[2]) if is_read else first + len(row[3]) - 1
        return probe[0] == row[0] and first <= int(probe[1]) <= last

    settings = random_settings(random)
    counts = [[*probe, str(sum(meets(probe, row) for row in rows))] for probe in probes]
    assert gor(f"gor probes.gor | join -snp{'seg' if is_read else 'snp -segvar'} -ic {name}", **settings) == counts
    pairs = [probe + row[2:] for probe in probes for row in rows if row[:2] == probe]
    assert gor(f"gor probes.gor | join -snpsnp {name}", **settings) == pairs
    assert gor(f"gor {name} | join -snpsnp -i probes.gor", **settings) == [row for row in rows if row[:2] in probes]


@pytest.mark.parametrize("storage", STORAGES)
def test_a_file_without_records(storage, stored, gor):
    _, name, _ = stored(storage, 1, count=0)
    assert gor(f"gor {name}") == gor(f"gor -p chr1 {name}") == []


@pytest.mark.parametrize("storage", [storage for storage in STORAGES if storage.endswith(("ai", "tbi", "csi"))])
@pytest.mark.parametrize("count", [150, 600])
def test_another_file_s_index_is_refused(storage, count, stored, gor):
    _, name, _ = stored(storage, 1)
    stored(storage, 2, count, "b")
    shutil.copy(f"b.{storage}", f"a.{storage}")
    with pytest.raises(DataError, match=name):
        gor(f"gor {name}")


@pytest.mark.parametrize(("storage", "seed"), [each for each in SEEDED if each[0] not in ("sam", "vcf")])
def test_stored_damage_is_an_error_or_harmless(storage, seed, stored, gor, tiny_pieces):
    random, name, rows = stored(storage, seed, 60)
    whole = Path(name).read_bytes()
    for _ in range(12 if storage in OWN_SCANS else 3):
        at = random.randrange(len(whole))
        flipped = whole[:at] + bytes([whole[at] ^ 1 << random.randrange(8)]) + whole[at + 1 :]
        Path(name).write_bytes(random.choice([flipped, whole[:at], whole[:at] + whole[at + 1 :]]))
        try:
            assert gor(f"gor {name}") == rows
        except GorError as error:
            assert name in str(error)


def mutated(random, content, start=0):
    content = bytearray(content)
    for _ in range(random.choice([1, 1, 5])):
        content[random.randrange(start, len(content))] = random.choice([0, 1, 127, 128, 255, random.randrange(256)])
    return bytes(content)


@pytest.mark.parametrize("storage", ["bam", "bam.bai", "bam.csi", "vcf.gz.tbi"])
@pytest.mark.parametrize("seed", range(10))
def test_damage_under_good_checksums_never_crashes(storage, seed, stored, gor, tiny_pieces):
    random, name, rows = stored(storage, seed, 40)
    target = Path(f"a.{storage}")
    whole = target.read_bytes() if storage == "bam.bai" else gzip.decompress(target.read_bytes())
    for _ in range(25):
        content = mutated(random, whole)
        target.write_bytes(content) if storage == "bam.bai" else write_blocks(target, content, random)
        for query in (f"gor {name}", f"gor -p {rows[-1][0]}:{rows[-1][1]} {name}"):
            try:
                found = gor(query)
            except GorError:
                continue
            assert all(len(row) == len(rows[0]) for row in found)
            assert storage == "bam" or "-p" in query or sorted(found) == sorted(rows)


def test_reads_in_the_order_of_their_names_come_whatever_the_index(stored, gor):
    _, _, rows = stored("sam", 1, 50)
    options = ["-O", "cram,store_md=1,store_nm=1,seqs_per_slice=1", "--reference", "stored.fa"]
    pysam.sort("-n", "--no-PG", *options, "-o", "b.cram", "a.sam")
    Path("b.cram.crai").write_bytes(gzip.compress(b""))
    pysam.index("b.cram")
    assert sorted(gor("gor b.cram -ref stored.fa")) == sorted(rows)


@pytest.mark.parametrize("seed", range(4))
def test_htslib_reads_a_written_vcf_by_its_index(seed, stored, gor):
    _, name, rows = stored("vcf", seed, 3000)
    gor(f"gor {name} | write -i TABIX out.vcf.gz")
    with pysam.VariantFile("out.vcf.gz") as file:
        assert list(file.header.samples) == ["A", "B"]
        found = [str(record).split() for contig in file.header.contigs for record in file.fetch(contig)]
    with pysam.VariantFile(name) as file:
        assert sorted(found) == sorted(str(record).split() for record in file) and len(found) == len(rows)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("pipe", ["", "| select 1-5", "| hide 3,4", "| hide 9", "| select 1,2,S7", "| calc x S0+S39"])
@pytest.mark.parametrize("last", ["", "| sort genome", "| where POS > 20 | join -snpsnp a.gor", "| merge a.gor"])
def test_many_samples_read_as_any_table_does(line_end, pipe, last, gor, folder, tiny_pieces):
    random = Random(1)
    names = ["CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *(f"S{n}" for n in range(40))]
    text = as_text([["chr1", str(n), *random.choices(["", "0/1", "x" * 70], k=47)] for n in range(50)], names)
    (folder / "a.gor").write_text(text)
    (folder / "a.vcf").write_text("##fileformat=VCFv4.2\n" + text, newline=line_end)
    assert gor(f"gor a.vcf {pipe} {last}") == gor(f"gor a.gor {pipe} {last}")


def test_a_missing_sample_is_an_error(gor, folder):
    names = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT " + " ".join(f"S{n}" for n in range(40))
    (folder / "a.vcf").write_text(f"{names}\nchr1 1{' .' * 47}\nchr1 2{' .' * 46}\n".replace(" ", "\t"))
    with pytest.raises(DataError, match=r"(?s)48 cells.*line 3"):
        gor("gor a.vcf | hide ID")


@pytest.mark.parametrize("name", ["a.sam", "a.bcf", "a.cram"])
@pytest.mark.parametrize("content", ['{"htsget":{"format":"BAM","urls":[{"url":"data:,"}]}}\n', "@r\nAC\n+\nII\n"])
def test_htslib_is_given_only_what_the_name_promises(name, content, gor):
    """It would fetch a ticket's URLs, and find no mapped reads in FASTQ."""
    Path(name).write_text(content)
    with pytest.raises(DataError, match=f"{name} is not a"):
        gor(f"gor {name}")


def test_a_read_on_an_undeclared_reference_is_not_dropped(gor):
    Path("a.sam").write_text("@SQ\tSN:a\tLN:9\nr\t0\tb\t1\t9\t2M\t*\t0\t0\tAC\tII\n")
    with pytest.raises(DataError, match='"b", which its header lacks'):
        gor("gor a.sam")
