"""The lake when it is stopped, when its disk is full, and when others change or have left its files."""

import gzip
import multiprocessing
import os
import resource
import signal
import subprocess
import sys
import threading
import time
from datetime import date, datetime
from pathlib import Path

import pyarrow as pa
import pytest
from servers import PROGRAMS
from test_lake import FORMATS, Site, encoded

from gorpy.errors import DataError, GorError, ResourceError
from gorpy.lake import Lake, database, store

NUMBERS = "UNNEST(sequence(1, 9000))"
ENDLESS = f"SELECT count(*) AS n FROM {NUMBERS} a (x), {NUMBERS} b (x), {NUMBERS} c (x) WHERE a.x * b.x % c.x = 7"


@pytest.fixture
def local():
    return Site()


def drafts():
    return [*Path().rglob("*.tmp")]


@pytest.mark.parametrize("way", ["query", "create", "gor"])
def test_ctrl_c_stops_a_statement_that_would_never_end(way, gor, monkeypatch):
    os.mkdir("lake")
    stream = database.DuckDatabase.stream

    def stream_until_interrupted(*arguments):
        threading.Timer(0.3, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT]).start()
        return stream(*arguments)

    monkeypatch.setattr(database.DuckDatabase, "stream", stream_until_interrupted)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        if way == "gor":
            gor(f"norsql -lake lake {{{ENDLESS}}}")
        else:
            Lake("lake").sql(f"CREATE TABLE project.t AS {ENDLESS}" if way == "create" else ENDLESS)
    signal.signal(signal.SIGINT, before)
    while any(thread.name == "gorpy lake" for thread in threading.enumerate()):
        time.sleep(0.01)  # for ever, if the query goes on
    assert Lake("lake").history()["state"].to_pylist() == ["CANCELLED"]
    assert not drafts() and not len(Lake("lake").tables())


def limited(size, statement):
    command = [PROGRAMS / "gorpy", "lake", "sql", "--lake", "lake", statement]
    return subprocess.run(
        command,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, [size] * 2),
    )


@pytest.mark.parametrize("kind", FORMATS)
def test_a_full_disk_is_an_error_and_adds_nothing(kind):
    Lake("lake").sql(f"CREATE TABLE project.t WITH (format = '{kind}') AS SELECT 1e0 AS x")
    done = limited(20_000, f"INSERT INTO project.t SELECT random() FROM {NUMBERS} a (x)")
    assert done.stderr.startswith("==== Resource Error") and "too large" in done.stderr and not drafts()
    assert Lake("lake").sql("SELECT * FROM project.t").to_pydict() == {"x": [1]}


def test_a_full_disk_under_the_catalogue():
    Lake("lake").sql("CREATE TABLE project.t AS SELECT 1 AS x")
    done = limited(50, "CREATE VIEW project.v AS SELECT 1 AS x")
    assert done.stderr.startswith("==== Resource Error") and not drafts()
    assert limited(50, "SELECT x FROM project.t").stdout == "x\n1\n"  # it can still be read


def test_an_insert_that_fails_while_its_files_are_moved_adds_nothing(local, monkeypatch):
    local.rows("CREATE TABLE project.t WITH (partitioned_by = ARRAY['k']) AS SELECT 1 AS x, 1 AS k")
    files, move = local.files(), store.move

    def move_or_fail(draft, path):
        if "k=3" in path:
            raise ResourceError("No room.")
        move(draft, path)

    monkeypatch.setattr(store, "move", move_or_fail)
    with pytest.raises(ResourceError):
        local.rows("INSERT INTO project.t VALUES (2, 1), (2, 2), (2, 3)")
    assert local.files() == files and local.rows("SELECT * FROM project.t") == [(1, 1)]


@pytest.mark.parametrize("change", ["overwritten", "removed"])
@pytest.mark.parametrize("kind", FORMATS)
def test_a_file_that_changes_after_the_listing_is_an_error(local, kind, change, monkeypatch):
    for name in "abc":
        local.put(f"project_zone/t/{name}", encoded(kind, [{"x": 1}]))
    stream = database.DuckDatabase.stream

    def stream_after_change(*arguments):
        os.remove(f"{local.root}/project_zone/t/b")
        if change == "overwritten":
            local.put("project_zone/t/b", encoded(kind, [{"x": 2}, {"x": 3}]))
        return stream(*arguments)

    monkeypatch.setattr(database.DuckDatabase, "stream", stream_after_change)
    with pytest.raises(GorError, match="t/b"):
        local.rows("CREATE TABLE project.u AS SELECT * FROM project.t")
    assert not any(path.startswith("project_zone/u") for path in local.files())


@pytest.mark.parametrize("kind", FORMATS)
def test_a_folder_as_spark_leaves_it(local, kind):
    for path in ("_temporary/0/k=a/part-9", "_SUCCESS", "k=a/.part-0.crc", ".hive-staging/k=a/f", "k=a/_started_1"):
        local.put(f"project_zone/t/{path}", b"junk")
    local.put("project_zone/t/k=a%3Ab+c/part-0", encoded(kind, [{"x": 1}]))
    local.put("project_zone/t/k=b/part-0", encoded(kind, [{"y": "late", "x": 2.5}]))
    local.put("project_zone/t/k=__HIVE_DEFAULT_PARTITION__/part-0", encoded(kind, [{"x": 0}]))
    wanted = [(0, None, None), (1, None, "a:b+c"), (2.5, "late", "b")]
    assert local.rows("SELECT x, y, k FROM project.t ORDER BY x") == wanted
    local.put("project_zone/t/_delta_log/0.json", b"{}")
    with pytest.raises(DataError, match="Delta Lake"):
        local.rows("SELECT * FROM project.t")


@pytest.mark.parametrize("kind", ["ORC", "PARQUET"])
def test_fractions_cannot_be_declared_integers(local, kind):
    local.put("t/f", encoded(kind, [{"x": 2.5}]))
    with pytest.raises(DataError, match="hold a DOUBLE"):
        local.rows(f"CREATE TABLE project.t (x INT) WITH (format = '{kind}', external_location = 't')")


@pytest.mark.parametrize("kind", [*FORMATS, "gzip"])
def test_a_file_that_is_cut_short_is_an_error(local, kind):
    content = encoded("JSON" if kind == "gzip" else kind, [{"x": n * 7919 % 10007} for n in range(5000)])
    content, ending = (gzip.compress(content), ".json.gz") if kind == "gzip" else (content, "")
    local.put(f"project_zone/t/a{ending}", content)
    local.put(f"project_zone/t/b{ending}", content[:-5])
    with pytest.raises(GorError):
        local.rows("SELECT sum(x) FROM project.t")


def test_a_link_that_leads_nowhere_is_an_error(local):
    local.rows("CREATE TABLE project.t AS SELECT 1 AS x")
    os.symlink("absent", f"{local.root}/project_zone/t/more")
    with pytest.raises(ResourceError, match="leads nowhere"):
        local.rows("SELECT * FROM project.t")


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("year", [1500, 1969, 9999])
def test_times_of_any_year_come_back_or_are_refused(local, kind, year):
    values = f"DATE '{year}-12-31' AS d, TIMESTAMP '{year}-12-31 23:59:58.5' AS t"
    create = f"CREATE TABLE project.t WITH (format = '{kind}') AS SELECT {values}"
    if kind == "ORC" and year != 1969:
        with pytest.raises(DataError, match="could not be read back"):
            local.rows(create)
    else:
        wanted = date(year, 12, 31), datetime(year, 12, 31, 23, 59, 58, 500_000)
        assert local.rows(f"{create}; SELECT * FROM project.t") == [wanted]


def insert_and_count(number):
    return Lake("lake").sql(f"INSERT INTO project.t VALUES {number}; SELECT count(*) FROM project.t")[0][0].as_py()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # of fork among threads
def test_it_works_in_a_pool_and_leaves_the_process_as_it_was(monkeypatch):
    monkeypatch.setattr(database, "usable_cores", lambda: 1)
    before = sys.getrecursionlimit(), pa.cpu_count()
    with database.open_database() as opened:
        assert (opened.execute("SELECT current_setting('threads')"), pa.cpu_count()) == ([(1,)], 1)
    Lake("lake").sql("CREATE TABLE project.t AS SELECT 0 AS x; SELECT * FROM project.t")
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert max(pool.map(insert_and_count, [1, 2, 3])) == 4
    assert (sys.getrecursionlimit(), pa.cpu_count()) == before


def test_a_tiny_p_value_leaves_its_column_one_of_numbers(folder):
    (folder / "p.tsv").write_text("#P\n3e-400\n0.04\n5e-9\nNA\n")
    found = Lake("lake").sql("SELECT min(P) a, max(P) b FROM gor('nor p.tsv')")
    assert found.to_pylist() == [{"a": 0.0, "b": 0.04}]
