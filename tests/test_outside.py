"""CMD against real programs, and SQL against real databases."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from random import Random

import pytest
from genomic_files import store_any
from servers import postgresql, postgresql_programs

import gorpy
from gorpy.errors import DataError, GorError, ParsingError, ResourceError

ROWS = [["chr1", "5", "a b"], ["chr2", "7", "c"]]
PASSWORD = "p@ss:w/rd %"


@pytest.fixture(autouse=True)
def table(folder):
    (folder / "a.gor").write_text("#c\tp\tmy name:x\nchr1\t5\ta b\nchr2\t7\tc\n")


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("gorcmd {cat a.gor}", ROWS),
        ("cmd {gzip -c a.gor} | where p > 5", ROWS[1:]),
        ("norcmd {cat a.gor} | select my_namex", [["a b"], ["c"]]),
        ("cmd -n -h {printf 'x\\ty\\n#z\\tw'} | select col2", [["y"], ["w"]]),
        ("norcmd -h {echo a;b $HOME '|' * \"it's\"}", [["a;b $HOME | * it's"]]),
        (
            "norcmd -h {paste <(norrows 2) <(gor a.gor | select 1,2)} | select col1,col3",
            [["#RowNum", "p"], ["0", "5"], ["1", "7"]],
        ),
        ("create x = norrows 1; norcmd {cat [x]}", [["0"]]),
        ("norcmd -h -p chr1:5-9 -f A {echo #(S:chr/chn:pos-end) #(H:all) x#(F:=filter)}", [["chr1/1:6-9 x=A"]]),
        ("norcmd -h {echo #(S:chr) #(H:all) x#(F:=filter)}", [["all"]]),
        ("gor a.gor | cmd {cat}", ROWS),
        ("gor a.gor | cmd -h {tac} | sort genome | select c,p", [row[:2] for row in ROWS]),
        ("nor a.gor | cmd {head -1}", []),
        ("gor a.gor | cmd {sh -c 'echo; echo WARNING x; cat'}", ROWS),
        ("gor a.gor | cmd -s 2 {sh -c 'echo a; echo b; cat'}", ROWS),
        ("gor a.gor | cmd -s % {sh -c 'echo %a; echo %b; cat'}", ROWS),
        ("gor a.gor | cmd -e {sh -c 'cat; exit 3'}", ROWS),
        ("norcmd {yes} | top 2", [["y"], ["y"]]),
        ("norrows 9000000000 | cmd {head -3}", [["0"], ["1"]]),
        ("norrows 3000000 | cmd {cat} | cmd -h {sort -rn} | top 1", [["2999999"]]),
        ("gor a.gor | join -snpsnp <(gorcmd {cat a.gor}) | select 1-3", ROWS),
        ("pgor <(gorcmd {cat a.gor})", ROWS),
    ],
)
def test_programs(query, rows, gor):
    assert gor(query) == rows


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("gorcmd {sh -c 'cat a.gor; echo broke >&2; exit 3'}", "(?s)status 3.*broke"),
        ("gor a.gor | cmd {sh -c 'cat; exit 1'}", "status 1"),
        ("gor a.gor | cmd -e {sh -c 'cat; kill -9 $$'}", "signal 9"),
        ("norcmd {sh -c 'echo why >&2'}", "(?s)printed nothing.*why"),
        ("norcmd {no-such-program}", "Cannot run no-such-program"),
        ("norcmd cat", "braces"),
        ("norcmd {}", "program is missing"),
        ("gor a.gor | throwif p = 7 | cmd {cat}", "THROWIF"),
        ("gor a.gor | cmd -h {tac} | group chrom", "out of genomic order"),
    ],
)
def test_failures(query, message, gor):
    with pytest.raises(GorError, match=message):
        gor(query)


@pytest.mark.parametrize("storage", ["bam", "vcf", "vcf.gz"])
def test_other_formats(storage, gor):
    name, rows = store_any(Random(1), "a", 3000, storage)
    assert sorted(gor(f"gorcmd -s {storage[:3]} {{cat {name}}}")) == sorted(rows)


def test_a_program_that_needs_a_range(gor):
    Path("seek").write_text('[ "$1" = header ] && head -1 a.gor; grep "^$1\t" a.gor; true')
    source = "<(gorcmd {sh seek #(H:header) #(S:chr)})"
    assert gor(f"gor {source}") == []
    assert gor(f"gor -p chr2 {source}") == ROWS[1:]
    assert gor(f"pgor {source}") == ROWS
    assert gor(f"gor a.gor | select 1,2 | join -snpsnp {source}", batch_rows=1) == ROWS
    with pytest.raises(DataError, match="can no longer be run for chr1"):
        gor(f"gor a.gor | join -snpsnp {source[:-1]} | where p > 0)")


@pytest.mark.parametrize(
    ("on_term", "left"), [("lambda *_: os.remove('spill') or os._exit(0)", []), ("SIG_IGN", ["spill"])]
)
def test_an_unneeded_program_may_clean_up_but_not_stay(on_term, left, gor):
    Path("spill").touch()
    Path("endless.py").write_text(f"import os\nfrom signal import *\nsignal(SIGTERM, {on_term})\nwhile True: print(1)")
    assert gor(f"norcmd -h {{{sys.executable} endless.py}} | top 1") == [["1"]]
    assert [path.name for path in Path().glob("spill")] == left


def test_a_cell_cannot_start_a_program(gor):
    Path("t.tsv").write_text("#q\nnorcmd {mkdir made}\n")
    with pytest.raises(DataError, match="made from the data"):
        gor("nor t.tsv | calc a eval(q)")
    assert not Path("made").exists()


def test_the_whitelist(gor):
    Path("config.txt").write_text("gor.cmd.whitelist.file\tlist.txt\ngor.sql.credentials\tdb.tsv\n")
    Path("list.txt").write_text(
        "show\t[cat]\nsay -n -h\t[echo #{params} end]\n"
        "last -h\t[tail -1]\ntop\t[false]\nask -n -c -smine\t[sql select 1,]\n"
    )
    assert gor("SHOW a.gor | last | top 1", config="config.txt") == ROWS[1:]
    assert gor("say a b", config="config.txt") == [["a b end"]]
    pytest.importorskip("adbc_driver_sqlite")
    Path("db.tsv").write_text("name\nmine\t\tjdbc:sqlite::memory:\n")
    assert gor("ask 2 as two", config="config.txt") == [["2"]]


STATEMENTS = [
    "create table calls (chrom text, pos bigint, pn text, af double precision, note text)",
    "insert into calls values ('chr1', 5, 'A', 0.5, null), ('chr1', 9007199254740993, 'O''Brien', null, 'a\tb\nc'),"
    " ('chr2', 1, 'x''); drop table calls; --', 2.25, 'å')",
]


@pytest.fixture(scope="module")
def server():
    driver = pytest.importorskip("adbc_driver_postgresql.dbapi")
    if not postgresql_programs():
        pytest.skip("PostgreSQL is not installed")
    with postgresql("tester", PASSWORD) as port:
        address = f"host=127.0.0.1 port={port} user=tester password='{PASSWORD}' dbname=postgres"
        with driver.connect(address, autocommit=True) as connection, connection.cursor() as cursor:
            for statement in STATEMENTS:
                cursor.execute(statement)
        yield f"jdbc:postgresql://127.0.0.1:{port}/postgres"


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, folder):
    pytest.importorskip("adbc_driver_sqlite")
    url = request.getfixturevalue("server") if request.param == "postgresql" else "jdbc:sqlite:my db.sqlite"
    with closing(sqlite3.connect("my db.sqlite")) as connection:
        connection.executescript(";".join(STATEMENTS))
    lines = [
        "name\tdriver\turl\tuser\tpwd",
        "# a note",
        f"rda\tx\t{url}\ttester\t{PASSWORD}",
        f"bad\tx\t{url}x\ttester\tsecret",
    ]
    (folder.parent / "gor.sql.credentials").write_text("\r\n".join(lines))


def test_cells(database, gor):
    assert gor("gorsql {select * from calls order by chrom, pos;} | hide pn") == [
        ["chr1", "5", "0.5", ""],
        ["chr1", "9007199254740993", "", "a b c"],
        ["chr2", "1", "2.25", "å"],
    ]
    assert gor("norsql -db RDA {select pos, pos from calls where pos < 0} | select 1,2") == []


def test_postgresql_declares_text(server, folder):
    (folder.parent / "gor.sql.credentials").write_text(f"name\nrda\tx\t{server}\ttester\t{PASSWORD}")
    rows = "select '12' as id, 1.5::numeric as x, n from (values (1), (null)) as t (n)"
    assert [*gorpy.query(f"norsql {{{rows}}} | where n < 5")] == [("12", 1.5, 1)]


def test_placeholders_are_parameters(database, gor):
    Path("tags.tsv").write_text("#pn\nO'Brien\nx'); drop table calls; --\n")
    query = "sql -n -ff tags.tsv {select chrom from calls where pn in (#{TAGS}) order by 1}"
    assert gor(query) == gor(query) == [["chr1"], ["chr2"]]
    assert gor("""norsql -f "O'Brien" {select pn from calls where pn = '#{tags}'}""") == [["O'Brien"]]
    ranged = "{select pn from calls where chrom = #{chrom} and pos between #{bpstart} and #{bpstop}}"
    assert gor(f"norsql -p chr1:1-9 {ranged}") == [["A"]]
    assert gor(f"norsql {ranged}") == []
    with pytest.raises(ParsingError, match="no placeholder project"):
        gor("norsql {select #{project}}")


def test_many_rows_whose_values_change_their_kind(database, gor):
    numbers = "with recursive n(i) as (select 1 union all select i+1 from n where i < 200000)"
    query = f"norsql {{{numbers} select i, case when i > 150000 then 'late' end as late from n}}"
    assert gor(query + " | group -gc late -count -sum -ic i") == [
        ["", "150000", "11250075000"],
        ["late", "50000", "8750025000"],
    ]


def test_refusals(database, gor):
    for query, message in (
        ("{select nope from calls}", "nope"),
        ("-db bad {select 1}", "bad"),
        ("-db x {select 1}", "no database x"),
    ):
        with pytest.raises(ResourceError, match=message) as error:
            gor(f"norsql {query}")
        assert "secret" not in str(error.value)
    with pytest.raises(ResourceError):
        gor("norsql {delete from calls}")
    assert gor("norsql {select count(*) from calls}") == [["3"]]
