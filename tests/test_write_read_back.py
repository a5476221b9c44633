"""Whatever WRITE accepts reads back as the same rows, and a table that is being replaced is never read as a mixture."""

import multiprocessing
import os
import time
from random import Random

import pyarrow as pa
import pytest

import gorpy
from gorpy.errors import DataError, GorError
from gorpy.execution.context import Settings
from gorpy.session.run import Run

AWKWARD = [
    "",
    " ",
    "a",
    "#",
    "##x",
    "#y",
    '"',
    '""',
    "a,b",
    ";",
    "'",
    "=A1",
    "'=A1",
    "''@x",
    "-",
    "+(",
    "-1|0",
    "x\r",
    "\r",
]
AWKWARD += ["track x", "browser", "NA", ".", "007", "1e5", "1.50", "-0", "12", "Jón", "sep=;", "a/b", "%41", "_x", ".."]
TEXT = ["tsv", "txt", "nor", "csv", "tsv.gz", "csv.gz"]
NOR_WRITES = [f"t.{ending}" for ending in [*TEXT, "norz", "gorz", "parquet"]] + ["-noheader t.tsv", "-d t.parquet"]
GOR_WRITES = [f"t.{ending}" for ending in [*TEXT, "gor", "gor.gz", "bed", "bed.gz", "gorz", "parquet", "gord"]]
GOR_WRITES += ["-noheader t.bed", "-i TABIX t.bed.gz", "-d t.gord", "-card c0 t.gord", "-f c0 -d t.parquet"]
GOR_WRITES += ["-f c0 -d t.gord", "-f c0 t.gord/#{fork}.gorz", "-f c0 t.parquet/#{fork}.parquet"]


def rows_of(query, frame=None):
    with Run(Settings(threads=2)) as run:
        run.add_frames({"[rows]": frame} if frame is not None else {})
        return [line for batch in run.start(query).batches() for line in batch.printed_rows().values()]


def random_frame(random, is_genomic):
    count, cells = random.randint(0, 5), random.sample(AWKWARD, 3)
    columns = {f"c{n}": random.choices(cells, k=count) for n in range(random.randint(1, 3))}
    columns = {name: pa.array(values, pa.string()) for name, values in columns.items()}
    if not is_genomic:
        return pa.table(columns)
    chromosomes = random.choices(["chr1", "2", random.choice(["chr3", "#c", "##c", "track", "=c"])], k=count)
    starts = random.sample(range(100), count)
    stops = [start + random.randint(-1, 30) for start in starts]
    places = {"Chrom": pa.array(chromosomes, pa.string()), "Pos": pa.array(starts, pa.int64())}
    return pa.table(places | {"Stop": pa.array(stops, pa.int64())} | columns)


@pytest.mark.parametrize(("source", "write"), [("nor", w) for w in NOR_WRITES] + [("gor", w) for w in GOR_WRITES])
def test_what_is_accepted_reads_back(source, write, folder, monkeypatch):
    random, accepted = Random(write), 0
    table = write.split()[-1].partition("/")[0]
    reading = f"{source} {'-h ' if source == 'nor' and '.csv' in table else ''}{table}"
    for attempt in range(40):
        (folder / str(attempt)).mkdir()
        monkeypatch.chdir(folder / str(attempt))
        frame = random_frame(random, source == "gor")
        if not len(frame) and ("-f" in write or "-noheader" in write):  # no file, or one without columns
            continue
        try:
            rows_of(f"{source} [rows] | write {write}", frame)
        except GorError:
            assert os.listdir() == []
            continue
        assert rows_of(reading) == rows_of(f"{source} [rows]", frame)
        accepted += 1
    assert accepted >= 10


@pytest.mark.parametrize("name", ["t.vcf", "t.vcf.gz", "t.bgen"])
def test_variants_read_back(name, gor, folder):
    random = Random(name)
    lines = [f"chr1\t{n}\t.\tA\t{random.choice('CGT')}\t.\t.\t.\tGT\t0/1\n" for n in range(1, 50)]
    header = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tA\n"
    (folder / "a.vcf").write_text(header + "".join(lines))
    if name.endswith(".bgen"):
        source, write = "gor a.vcf | select 1,2,REF,ALT | calc VALUES '~~!~~!  '", f"binarywrite -imp {name}"
        columns = " | select 1,2,REF,ALT,VALUES"
    else:
        source, write, columns = "gor a.vcf", f"write {name}", ""
    gor(f"{source} | {write}")
    assert gor(f"gor {name}{columns}") == gor(source)


def version(number):
    """Each version has rows of its own, in other parts than the last one's."""
    chromosomes = "chr1", f"chr{2 + number % 3}"
    return pa.table({"C": [c for c in chromosomes for _ in range(200)], "P": [*range(1, 201)] * 2, "V": [number] * 400})


def keep_writing(write, first, seed):
    random = Random(seed)
    for number in range(first, first + 12):
        time.sleep(random.random() / 50)
        gorpy.query(f"gor [rows] | calc K mod(P,3) | write {write}", tables={"rows": version(number)}).run()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "write",
    ["t.gorz", "t.gor.gz", "t.parquet", "t.gord", "-f C -d t.gord", "-f K t.gord/#{fork}.gorz", "-f C -d t.parquet"],
)
def test_two_writers_and_a_reader_at_random_moments(write, seed):
    table, random = write.split()[-1].partition("/")[0], Random(seed)
    gorpy.query(f"gor [rows] | calc K mod(P,3) | write {write}", tables={"rows": version(0)}).run()
    spawning = multiprocessing.get_context("spawn")
    writers = [spawning.Process(target=keep_writing, args=[write, first, seed + first]) for first in (100, 200)]
    for writer in writers:
        writer.start()
    seen = set()
    while True:
        is_last = not any(writer.is_alive() for writer in writers)
        found = gorpy.query(f"gor {table} | select C,P,V").to_arrow()
        seen.add(number := found["V"][0].as_py())
        assert found.to_pydict() == version(number).to_pydict()
        if is_last:
            break
        time.sleep(random.random() / 100)
    assert [writer.exitcode for writer in writers] == [0, 0]
    assert number in (111, 211) and len(seen) > 1
    assert [name for _, _, names in os.walk(".") for name in names if name.startswith(".")] == []


def test_a_folder_whose_writer_was_killed_among_its_renames_is_not_read(gor, folder):
    write = "gorrows -p chr1:1-5 | calc K mod(pos,2) | write -f K -d t.parquet"
    gor(write)
    (folder / "t.parquet/.incomplete").touch()
    with pytest.raises(DataError, match="incomplete"):
        gor("gor t.parquet")
    gor(write)
    assert len(gor("gor t.parquet")) == 4
