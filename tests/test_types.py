"""Gaps against a model, the types that are read off a column's needs, and what typed sources declare."""

import operator
import sqlite3
from functools import reduce
from pathlib import Path
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gorpy
from gorpy.data.needs import Needs, examined, needs_of_columns
from gorpy.kernels.text.cells import Text

TESTS = {"<": operator.lt, ">=": operator.ge, "=": operator.eq, "!=": operator.ne}
# Each cell, with its type in expressions, its lossless type and its letter in a .meta.
CELLS = {
    "": ("I", None, "I"),
    "NA": ("gaps", None, "S"),
    "-7": ("I", "I", "I"),
    "+7": ("L", "S", "I"),
    "007": ("I", "S", "I"),
    "3000000000": ("L", "L", "D"),
    "12345678901234567": ("L", "L", "S"),
    "1" * 39: ("S", "S", "S"),
    "0.5": ("D", "D", "D"),
    "0.12345678901234567": ("D", "D", "S"),
    "1e-400": ("D", "S", "D"),
    "NaN": ("L", "D", "D"),
    "inf": ("L", "S", "D"),
    "x": ("S", "S", "S"),
}


def types_of(needs):
    return needs.column_type.value, needs.lossless_type and needs.lossless_type.value, needs.meta_letter


def needs_of(cells):
    return examined(Text.of([cell.encode() for cell in cells]))[0]


@pytest.mark.parametrize("cell", CELLS)
def test_the_types_of_a_cell(cell):
    assert types_of(needs_of([cell])) == CELLS[cell]


@pytest.mark.parametrize("seed", range(5))
def test_no_type_depends_on_how_the_cells_are_cut(seed):
    random = Random(seed)
    for _ in range(40):
        columns = [random.choices(random.sample([*CELLS], random.randint(1, 3)), k=20) for _ in range(3)]
        together = needs_of_columns(Text.of([cell.encode() for row in zip(*columns, strict=True) for cell in row]), 3)
        for cells, needs in zip(columns, together, strict=True):
            united = reduce(operator.or_, (needs_of([cell]) for cell in cells))
            assert types_of(needs_of(cells)) == types_of(united) == types_of(Needs(int(needs)))


@pytest.mark.parametrize("seed", range(8))
def test_gaps_against_a_model(seed, monkeypatch):
    random = Random(seed)
    monkeypatch.setenv("GORPY_BATCH_ROWS", str([0, 7][seed % 2]))
    names = [f"c{number}" for number in range(30)]
    rows = [[None if random.random() < 0.3 else random.randint(-3, 3) for _ in names] for _ in range(60)]
    table = pa.table({name: pa.array(cells, pa.int64()) for name, *cells in zip(names, *rows, strict=True)})
    pq.write_table(table, "t.parquet")
    Path("t.csv").write_text("".join(",".join(map(str, row)).replace("None", "") + "\n" for row in [names, *rows]))
    source = ["nor -h t.csv", "nor t.parquet", "nor [t]", "create a = nor -h t.csv; nor [a]"][seed // 2]
    tests = [(random.choice([*TESTS]), random.randint(-2, 2)) for _ in names]
    score = "+".join(f"if({name} {test} {bound},1,0)" for name, (test, bound) in zip(names, tests, strict=True))
    query = f"{source} | calc score,total {score},''+str(c0+2*c1) | select score,total"

    def expected(row):
        numbers = [float("nan") if cell is None else cell for cell in row]
        passed = sum(TESTS[test](number, bound) for number, (test, bound) in zip(numbers, tests, strict=True))
        return passed, "NaN" if None in row[:2] else str(row[0] + 2 * row[1])

    assert [*gorpy.query(query, tables={"t": table})] == [*map(expected, rows)]


@pytest.mark.parametrize("source", ["t.parquet", "[t]"])
@pytest.mark.parametrize(
    "query",
    [
        "nor {}",
        "nor <(nor {} | where n > 0 or n != 0)",
        "create a = nor {} | where id != ''; nor [a]",
        "nor {} | calc copy id | hide id | rename copy id",
        "nor {0} | where id != '' | merge <(nor {0} | top 0)",
        "nor {0} | select n,x | distinct | map -cartesian <(nor {0} | select id)",
    ],
)
def test_declared_types_are_written(source, query):
    table = pa.table({"id": ["123", "45"], "n": pa.array([None, None], pa.int64()), "x": [1.0, 2.0]})
    pq.write_table(table, "t.parquet")
    query = query.format(source) + " | select id,n,x"
    assert gorpy.query(query, tables={"t": table}).to_arrow().schema.types == [pa.large_string(), pa.int64(), "f8"]
    gorpy.query(query + " | write out.parquet", tables={"t": table}).run()
    assert pq.read_schema("out.parquet").types == [pa.string(), pa.int32(), pa.float64()]


def test_parquet_keeps_written_names():
    pq.write_table(pa.table({"gene-id": [1]}), "t.parquet")
    gorpy.query("nor t.parquet | where genexid > 0 | write out.parquet").run()
    assert pq.read_schema("out.parquet").names == ["gene-id"]


def test_numbers_that_are_stored_as_strings_can_be_read():
    pq.write_table(pa.table({"p": ["1e-400", "NA", "0.5"], "q": ["10", "9", "8"]}), "t.parquet")
    assert [*gorpy.query("nor t.parquet | where p < 5e-8")] == [("1e-400", "10")]
    assert [*gorpy.query("nor t.parquet | where q < 9")] == [("0.5", "8")]


def test_write_does_not_declare_the_numbers_that_it_stores_as_strings():
    Path("t.tsv").write_text("#n\n5\nNA\n")
    gorpy.query("nor t.tsv | write t.parquet").run()
    assert pq.read_schema("t.parquet").types == [pa.string()]
    assert [*gorpy.query("nor t.parquet")] == [(5,), (None,)]


def test_a_null_from_a_database_is_a_gap():
    pytest.importorskip("adbc_driver_sqlite")
    database = sqlite3.connect("d.db")
    database.executescript("create table t (age int); insert into t values (10), (null), (40)")
    database.close()
    Path.home().joinpath("gor.sql.credentials").write_text("name\nrda\tsqlite\tjdbc:sqlite:d.db\n")
    assert [*gorpy.query("norsql {select age from t} | where age < 18")] == [(10,)]


def test_a_null_from_the_lake_is_a_gap():
    Path("lake").mkdir()
    rows = "select * from (values ('1', 10), ('2', null)) as t (id, age)"
    assert [*gorpy.query(f"norsql -lake lake {{{rows}}} | where age < 18")] == [("1", 10)]


def test_a_users_own_meta_beside_a_text_table_is_passed_over():
    Path("t.tsv").write_text("#n\n5\n")
    Path("t.tsv.meta").write_bytes(b"\xff\xfe")
    assert [*gorpy.query("nor t.tsv")] == [(5,)]
