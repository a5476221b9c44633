"""An input that changes during a query, or that has been cut short, gives whole rows of one version or an error."""

import os
import shutil
import subprocess
import sys
import time
from datetime import UTC, date, datetime
from pathlib import Path
from random import Random

import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest
from genomic_files import random_reads, store_reads, write_reference

from gorpy.cli.gorpy import main as tool
from gorpy.errors import DataError, ResourceError
from gorpy.execution.context import Settings
from gorpy.formats.bgzf.blocks import END
from gorpy.session import run as session
from gorpy.session.run import Run

ENDINGS = ["gor", "gor.gz", "gorz", "csv", "parquet", "bed"]


def table(word, count=3000):
    return f"gorrows -p chr1:1-{count + 1} | calc Stop pos+1 | calc V '{word}'"


def read_while(change, query):
    with Run(Settings(threads=1)) as run:
        batches = run.start(query).batches()
        rows = next(batches).joined_rows().values()
        change()
        return rows + [row for batch in batches for row in batch.joined_rows().values()]


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_replaced_file_gives_its_old_rows(ending, gor, tiny_pieces):
    gor(f"{table('old')} | write a.{ending}")
    rows = read_while(lambda: gor(f"{table('new')} | write a.{ending}"), f"gor a.{ending}")
    assert len(rows) == 3000 and {row[-3:] for row in rows} == {b"old"}


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_overwritten_file_is_an_error(ending, gor, tiny_pieces):
    count = 100_000 if ending in ("gor.gz", "parquet") else 3000  # so that it is not read all at once
    gor(f"{table('new', count)} | write b.{ending}; {table('old', count)} | write a.{ending}")
    os.utime(f"a.{ending}", (1, 1))
    with pytest.raises(ResourceError, match="was changed while it was being read"):
        read_while(lambda: shutil.copyfile(f"b.{ending}", f"a.{ending}"), f"gor a.{ending}")


def test_a_file_that_htslib_reads_by_its_name_is_watched_and_nothing_is_written(gor):
    write_reference(random := Random(1))
    name, _ = store_reads(random, "a", random_reads(random, 300), "cram.crai")
    with pytest.raises(ResourceError, match="was changed"), Run(Settings()) as run:
        run.start(f"gor {name} | write out.gorz")
        os.replace(shutil.copy(name, "copy"), name)
    assert not os.path.exists("out.gorz")


def test_the_parts_of_a_parallel_query_see_one_version(gor, monkeypatch):
    gor("gorrow chr1,1 | merge <(gorrow chr2,1) | write a.gorz")
    run_task, count = session.run_task, iter(range(1000))

    def replacing(task):
        if next(count) == 3:
            os.replace(shutil.copy("a.gorz", "copy"), "a.gorz")
        return run_task(task)

    monkeypatch.setattr(session, "run_task", replacing)
    with pytest.raises(ResourceError, match=r"a\.gorz was changed"):
        gor("pgor a.gorz", threads=1)


def bucketed(gor):
    for alias in "ABC":
        gor(f"gorrow chr1,1 | calc V 'old' | write {alias}.gor")
    assert tool(["manager", "multiinsert", "d.gord", "A.gor", "B.gor", "C.gor", "-a", "A,B,C"]) == 0
    assert tool(["manager", "bucketize", "d.gord", "--min_bucket_size", "1"]) == 0


def values(gor, options=""):
    return {alias: value for *_, value, alias in gor(f"gor d.gord {options}")}


def test_a_bucket_is_not_read_for_a_file_that_has_changed(gor):
    bucketed(gor)
    gor("gorrow chr1,1 | calc V 'new' | write A.gor")
    os.utime("A.gor", (1, 1))  # as when an older file is moved into its place
    os.remove("C.gor")
    assert len(gor("gor d.gord")) == 3
    assert values(gor) == {"A": "new", "B": "old", "C": "old"}
    assert tool(["manager", "bucketize", "d.gord", "--min_bucket_size", "1", "-c", "NO_PACKING"]) == 0
    assert sum("|" in line for line in Path("d.gord").read_text().splitlines()) == 4
    assert sorted(gor("gor d.gord | select 1,2,V,PN"))[0][2:] == ["new", "A"]


def test_a_bucket_that_does_not_name_its_sources_goes_by_the_times(gor):
    bucketed(gor)
    for meta in Path(".d/b").glob("*.meta"):
        meta.unlink()
    gor("gorrow chr1,1 | calc V 'new' | write B.gor")
    os.utime("B.gor", (time.time() + 5,) * 2)
    assert values(gor) == {"A": "old", "B": "new", "C": "old"}


def test_an_entry_s_range_is_not_trusted_once_its_file_has_changed(gor):
    Path("d.gord").write_text("a.gor\tA\tchr1\t1\tchr1\t5\n")
    os.utime("d.gord", (1, 1))
    gor("gorrow chr2,7 | write a.gor")
    assert gor("gor -p chr2 d.gord") == [["chr2", "7", "A"]]


def without_last_block(name):
    Path(name).write_bytes(Path(name).read_bytes().rsplit(b"\n", 2)[0] + b"\n")


@pytest.mark.parametrize(
    ("rows", "name", "side"),
    [
        ("gorrows -p chr1:1-200 | calc P min(pos,5) | select 1,P,2", "a.gorz", ".meta"),
        ("norrows 200", "a.norz", ".meta"),
        ("norrows 200", "a.norz", "old .meta"),
        ("gorrows -p chr1:1-200", "a.gorz", "old .meta"),
        ("gorrows -p chr1:1-200", "a.gorz", ".gori"),
    ],
)
def test_a_cut_at_the_end_of_a_block_is_found_by_a_side_file(rows, name, side, gor, tiny_pieces):
    gor(f"{rows} | write -i CHROM {name}")
    meta = Path(name + ".meta")
    if side == ".gori":
        meta.unlink()
    elif side == "old .meta":
        meta.write_text("".join(line for line in meta.read_text().splitlines(True) if "FILE_BYTES" not in line))
    assert len(gor(f"nor {name}")) >= 199
    without_last_block(name)
    with pytest.raises(DataError, match=f"truncated: {name}{side.split()[-1]}"):
        gor(f"nor {name}")


def test_block_gzip_from_a_pipe_needs_its_end(gor):
    gor(f"{table('v')} | write a.gor.gz")
    whole = Path("a.gor.gz").read_bytes()

    def status(content):
        command = [Path(sys.executable).with_name("gorpipe"), "group genome -count", "-stdin"]
        return subprocess.run(command, input=content, capture_output=True).returncode

    assert (status(whole), status(whole.removesuffix(END))) == (0, 255)


def test_a_parquet_folder_reads_as_arrow_reads_it(gor):
    keys = ["whole blood", "a/b=c", "100%", "_x", "Jón", None]
    rows = pa.table({"C": ["chr1"] * 6, "P": range(6), "_K": keys})
    pq.write_to_dataset(rows, "h.parquet", partition_cols=["_K"])
    os.rename("h.parquet/_K=_x", "elsewhere")
    os.symlink("../elsewhere", "h.parquet/_K=_x")
    os.symlink("..", "h.parquet/_K=100%25/loop")
    os.rename(next(Path("elsewhere").iterdir()), "elsewhere/000000_0")
    os.makedirs("h.parquet/_temporary/0")
    for name in ("_temporary/0/part-0.parquet", ".part-0.parquet", "_metadata"):
        pq.write_table(rows, f"h.parquet/{name}")
    Path("h.parquet/README").write_text("About these files")
    assert [row[2] for row in gor("gor h.parquet")] == [key or "" for key in keys]
    gor("gor h.parquet | write -f _K -r -d again.parquet")
    assert gor("gor again.parquet") == gor("gor h.parquet")
    shutil.rmtree("elsewhere")
    with pytest.raises(ResourceError, match="_K=_x"):
        gor("gor h.parquet")


def test_arrow_reads_the_partitions_that_write_makes(gor):
    Path("a.tsv").write_text("#N\tK\n1\ta b\n2\ta/b\n3\t\n4\t%41\n5\t..\n")
    gor("nor a.tsv | write -f K -r -d p.parquet")
    found = pa.dataset.dataset("p.parquet", partitioning="hive").to_table().sort_by("N")
    assert found["K"].to_pylist() == ["a b", "a/b", None, "%41", ".."]


MOMENTS = [datetime(1, 1, 1), datetime(2400, 2, 29, 1, 2, 3, 4000), datetime(1969, 12, 31, 23, 59, 59, 999999)]
MOMENTS += [datetime(2020, 1, 2, 3, 4, 5), datetime(9999, 12, 31, 23, 59, 59), None]
SPELT = ["0001-01-01T00:00:00", "2400-02-29T01:02:03.004", "1969-12-31T23:59:59.999999", "2020-01-02T03:04:05"]
SPELT += ["9999-12-31T23:59:59", ""]


@pytest.mark.parametrize(
    ("array", "options", "cells"),
    [
        (pa.array(MOMENTS), {}, SPELT),
        (pa.array(MOMENTS), {"use_deprecated_int96_timestamps": True}, SPELT),
        (
            pa.array([1], pa.timestamp("ns")),
            {"use_deprecated_int96_timestamps": True},
            ["1970-01-01T00:00:00.000000001"],
        ),
        (pa.array([-1], pa.timestamp("ns")), {}, ["1969-12-31T23:59:59.999999999"]),
        (pa.array([datetime(2020, 1, 2, tzinfo=UTC)], pa.timestamp("ms", "Asia/Tokyo")), {}, ["2020-01-02T00:00:00Z"]),
        (pa.array([each and each.date() for each in MOMENTS]), {}, [each[:10] for each in SPELT]),
        (pa.array([3_000_000], pa.date32()), {}, ["10183-09-21"]),
        (pa.array([each and each.time() for each in MOMENTS]), {}, [each[11:] for each in SPELT]),
        (pa.array([[date(1980, 3, 1), None, date(2020, 3, 1)]]), {}, ["1980-03-01,,2020-03-01"]),
    ],
)
def test_parquet_s_dates_and_times_are_iso_text(array, options, cells, gor):
    pq.write_table(pa.table({"when": array}), "t.parquet", **options)
    assert gor("nor t.parquet") == [[cell] for cell in cells]


def test_a_uuid_is_its_usual_text(gor):
    duckdb = pytest.importorskip("duckdb")
    spelt = "0a000000-0900-4000-8000-0123456789ab"
    duckdb.sql(f"COPY (SELECT '{spelt}'::UUID u UNION ALL SELECT NULL) TO 'u.parquet'")
    assert gor("nor u.parquet") == [[spelt], [""]]
