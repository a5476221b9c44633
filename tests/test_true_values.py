"""Numbers that no double holds, and spreads that a sum of squares loses, against exact arithmetic."""

import math
import statistics
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from random import Random

import pyarrow.parquet as pq
import pytest

SEEDS = range(6)
NUMBERS = [
    *("0", "0.0", "0e-500", "1", "2.5", "-3", "0.5", "Infinity", "-Infinity", "1e400", "2e400", "-1e999"),
    *("3e-400", "30E-401", "2e-900", "2.0000000000000000001e-900", "-2e-900", "-1e-400"),
    *("5e-324", "4e-324", "1e-310", "1.00000000000001e-310", "1.0E20", "100000000000000000001"),
    *("9007199254740992", "9007199254740993", "9007199254740992.5", "-9007199254740993", "-9007199254740992"),
    *("9223372036854775807", "9223372036854775806"),
]


def write(names, rows):
    Path("t.tsv").write_text("".join("\t".join(map(str, row)) + "\n" for row in [["#" + names[0], *names[1:]], *rows]))


@pytest.fixture
def random(seed, monkeypatch):
    monkeypatch.setenv("GORPY_BATCH_ROWS", str([0, 1, 7][seed % 3]))
    return Random(seed)


@pytest.fixture
def rows(random):
    """An id, a key and two numbers. The first rows are ordinary, so that the others turn up in later batches."""
    pool = random.sample(NUMBERS, random.choice([4, 12, len(NUMBERS)]))
    made = [[str(at), random.choice("abc"), *random.choices(pool if at > 9 else ["0", "2.5"], k=2)] for at in range(90)]
    write(["id", "k", "x", "y"], made)
    return made


def by_key(rows):
    return {key: [row for row in rows if row[1] == key] for key in "abc"}


def value(row):
    return Decimal(row[2])


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("sort_bytes", [1 << 20, 900])
def test_sort_and_merge(gor, rows, sort_bytes, tiny_pieces):
    for suffix in ("n", "nr"):
        wanted = sorted(rows, key=value, reverse=suffix == "nr")
        assert gor(f"nor t.tsv | sort -c x:{suffix}", sort_bytes=sort_bytes) == wanted
        assert gor(f"nor t.tsv | sort -c x:{suffix} | top 9", sort_bytes=sort_bytes) == wanted[:9]
    merged = gor("nor t.tsv | top 20 | sort -c x:n | merge <(nor t.tsv | skip 20 | sort -c x:n) -c x:n")
    assert merged == sorted(rows, key=value)


@pytest.mark.parametrize("seed", SEEDS)
def test_ranks_and_extreme_rows(gor, rows):
    groups = by_key(rows)
    for order in ("asc", "desc"):
        levels = {key: sorted({*map(value, own)}, reverse=order == "desc") for key, own in groups.items()}
        ranks = [int(row[-1]) for row in gor(f"nor t.tsv | rank x -gc k -o {order}")]
        assert ranks == [levels[row[1]].index(value(row)) + 1 for row in rows]
    for command, pick in (("atmin", min), ("atmax", max)):
        assert gor(f"nor t.tsv | {command} x -gc k") == sorted(pick(own, key=value) for own in groups.values())
        last = sorted(pick(own[::-1], key=value) for own in groups.values())
        assert gor(f"nor t.tsv | {command} x -gc k -last") == last


@pytest.mark.parametrize("seed", SEEDS)
def test_aggregates(gor, rows):
    groups = by_key(rows)
    for _, key, _, _, least, middle, most, different, listed, count in gor(
        "nor t.tsv | granno -gc k -fc x -min -med -max -set -lis -dis"
    ):
        values = sorted(map(value, groups[key]))
        assert [*map(Decimal, (least, middle, most))] == [values[0], values[len(values) // 2], values[-1]]
        assert [*map(Decimal, different.split(","))] == sorted({*values})
        assert [*map(Decimal, listed.split(","))] == [*map(value, groups[key])]
        assert int(count) == len({*values})


def test_extremes_of_many_tiny_values(gor, monkeypatch):
    monkeypatch.setenv("GORPY_BATCH_ROWS", "500")
    write(["k", "p"], [[at % 2, f"1e-{400 + at * 7 % 3000}"] for at in range(3000)])
    assert gor("nor t.tsv | group -gc k -min -max -fc p") == [["0", "1e-3398", "1e-400"], ["1", "1e-3399", "1e-401"]]


@pytest.mark.parametrize("seed", SEEDS)
def test_expressions(gor, rows):
    tests = {"<": Decimal.__lt__, "=": Decimal.__eq__, ">=": Decimal.__ge__, "!=": Decimal.__ne__}
    for symbol, test in tests.items():
        assert gor(f"nor t.tsv | where x {symbol} y") == [row for row in rows if test(value(row), Decimal(row[3]))]
        for number in ("0", "1e-350", "-1e-500", "9007199254740993", "1.5e400"):
            wanted = [row for row in rows if test(value(row), Decimal(number))]
            assert gor(f"nor t.tsv | where x {symbol} {number}") == wanted
    formulas = "min(x,y),max(x,y),if(k='a',x,y),-x,abs(x),listnummin(x+','+y),listnumsortdesc(x+','+y)"
    for _, key, x, y, *results, ordered in gor(f"nor t.tsv | calc a,b,c,d,e,f,g {formulas}"):
        x, y = Decimal(x), Decimal(y)
        assert [*map(Decimal, results)] == [min(x, y), max(x, y), x if key == "a" else y, -x, abs(x), min(x, y)]
        assert [*map(Decimal, ordered.split(","))] == [max(x, y), min(x, y)]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("base", "power"), [(0, 0), (2 * 10**8, 0), (10**15, 0), (2**62, 0), (0, -200), (0, 200)])
def test_spreads(gor, random, base, power):
    cells = [f"{base + random.randrange(9)}" + (f"e{power}" if power else "") for _ in range(40)]
    cells[0] = random.choice([cells[0], "0"])
    write(["x"], [[cell] for cell in cells])
    values = [Fraction(cell) / Fraction(10) ** power for cell in cells]

    def is_close(cell, wanted):
        return math.isclose(float(cell), wanted * 10.0**power, rel_tol=2e-11)

    for option in ("-fc",) if power else ("-fc", "-ic"):
        assert is_close(gor(f"nor t.tsv | group -std {option} x")[0][0], statistics.pstdev(values))
    deviation, mean = statistics.stdev(values), statistics.mean(values)
    assert is_close(gor("nor t.tsv | group -lis -sc x | calc s listnumstd(lis_x)")[0][1], deviation)
    scores = [float(row[-1]) for row in gor("nor t.tsv | rank x -z")]
    assert scores == pytest.approx([float(each - mean) / deviation for each in values], abs=5.1e-5)
    if base < 2**53 and not power:
        for at, (_, found) in enumerate(gor("nor t.tsv | collect x 5 -std")):
            assert is_close(found, statistics.pstdev(values[max(at - 4, 0) : at + 1]))


@pytest.mark.parametrize("code", ["10E1", "1E5", "12e34", "1d", "1_0", "0042", "+Infinity", "inf", "1e-400"])
def test_codes_are_stored_as_text(gor, code):
    write(["x"], [[code], ["100"]])
    gor("nor t.tsv | write t.parquet")
    assert pq.read_table("t.parquet")["x"].to_pylist() == [code, "100"]


def test_ordinary_doubles_are_stored_as_numbers(gor):
    cells = ["5e-8", "1.0E-8", "0.10", "1.0E7", "1e+05", "1e16", "5E-8", "Infinity"]
    write(["x"], [[cell] for cell in cells])
    gor("nor t.tsv | write t.parquet")
    assert pq.read_table("t.parquet")["x"].to_pylist() == [*map(float, cells)]
