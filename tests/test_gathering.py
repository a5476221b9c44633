"""GRANNO, RANK, ATMIN, PIVOT, ROWNUM and COLLECT against models that hold every row."""

import math
import statistics
from collections import Counter
from itertools import groupby
from random import Random

import pytest
from tables import locus, random_rows, random_settings, store

NAMES = ["Chrom", "Pos", "Key", "Value", "Id"]
pytestmark = pytest.mark.parametrize("seed", range(25))


@pytest.fixture
def case(seed, gor, tiny_pieces):
    return Case(Random(seed), gor)


class Case:
    def __init__(self, random, gor):
        self.random, self.gor = random, gor
        values = ["1", "1.0", "-2.5", "0", "-0.0", "7", "1e2", "", "NA"]
        rows = random_rows(random, random.choice([1, 30, 300]))
        self.rows = [[*row[:2], row[4], random.choice(values), row[5]] for row in rows]
        self.file = store(gor, random, "t", self.rows, "gor", NAMES)
        self.size = random.choice(["", "1", "7", "chrom", "genome"])
        self.is_keyed = random.random() < 0.7

    def run(self, command, arguments):
        query = f"{'gor' if self.size else 'nor'} {self.file} | {command} {arguments} {'-gc Key' * self.is_keyed}"
        return self.gor(query, **random_settings(self.random))

    def bin(self, row):
        position = int(row[1])
        return {"1": locus(row), "7": (row[0], max(position - 1, 0) // 7), "chrom": row[0]}.get(self.size)

    def groups(self, in_runs=False):
        def key(row):
            return self.bin(row), row[2] * self.is_keyed

        if in_runs and self.size not in ("chrom", "genome"):
            return [list(rows) for _, rows in groupby(self.rows, key)]
        return [[row for row in self.rows if key(row) == each] for each in dict.fromkeys(map(key, self.rows))]

    def in_input_order(self, added):
        return [[*row, *added[row[4]]] for row in self.rows if row[4] in added]


def number(row):
    return math.nan if row[3] in ("", "NA") else float(row[3])


def test_granno(case):
    in_runs = case.random.random() < 0.3
    added = {
        row[4]: [str(len(rows)), max(each[3] for each in rows), ",".join(each[3] for each in rows)]
        for rows in case.groups(in_runs)
        for row in rows
    }
    assert case.run("granno", f"{case.size} -count -max -lis -sc Value {'-ordered' * in_runs}") == case.in_input_order(
        added
    )


def test_rank(case):
    sign, most = case.random.choice([1, -1]), case.random.choice([2, 100])
    added = {}
    for rows in case.groups():
        levels = sorted({sign * number(row) for row in rows if not math.isnan(number(row))})
        ranks = [1 + (len(levels) if math.isnan(number(row)) else levels.index(sign * number(row))) for row in rows]
        best = [row[3] for row, rank in zip(rows, ranks, strict=True) if rank == 1][-1]
        for row, rank in zip(rows, ranks, strict=True):
            shares = [sum(each <= rank for each in ranks) / len(rows), ranks.count(rank) / len(rows)]
            if rank <= most:
                added[row[4]] = [str(rank), *(f"{share + 1e-12:.4f}" for share in shares), str(len(rows)), best]
    arguments = f"{case.size} Value -q -c -b -rmax {most} -o {'asc' if sign > 0 else 'desc'}"
    assert case.run("rank", arguments) == case.in_input_order(added)


def test_atmin_and_atmax(case):
    best, last, as_text, in_runs = case.random.choice([min, max]), *(case.random.random() < 0.4 for _ in range(3))
    winners = []
    for rows in case.groups(in_runs):
        able = [row for row in rows if as_text or not math.isnan(number(row))] or rows[:1]
        winners.append(best(able[::-1] if last else able, key=(lambda row: row[3]) if as_text else number))
    if not in_runs or case.size in ("chrom", "genome"):
        winners.sort(key=lambda row: (locus(row) if case.size else (), "\t".join(row)))
    arguments = f"{case.size} Value {'-last' * last} {'-s' * as_text} {'-ordered' * in_runs}"
    assert case.run(f"at{best.__name__}", arguments) == winners


def test_pivot(case):
    case.size, in_runs = "1" * bool(case.size), case.random.random() < 0.3
    spread = [0, 1] * (not case.size) + [2] * (not case.is_keyed) + [4]
    wanted = []
    for rows in case.groups(in_runs):
        firsts = [next((row for row in rows if row[3] == value), ["x"] * 5) for value in ("7", "NA", "8")]
        leading = rows[0][: 2 * bool(case.size)] + rows[0][2:3] * case.is_keyed
        wanted.append(leading + [first[column] for first in firsts for column in spread])
    assert case.run("pivot", f"Value -v 7,NA,8 -e x {'-ordered' * in_runs}") == wanted


def test_rownum(case):
    counts = Counter()
    added = {row[4]: counts.update([key := row[2] * case.is_keyed]) or [str(counts[key])] for row in case.rows}
    assert case.run("rownum", "") == case.in_input_order(added)


def test_collect(case):
    case.is_keyed, size = False, case.random.choice([4, 5, 50])
    values = [
        10**9 + number(row) if int(row[4]) % 20 == 0 or row[3] == "7" else 10**9 + int(row[4]) for row in case.rows
    ]
    steps = "calc X if(mod(Id,20) = 0 or Value = '7',1e9+float(Value,NaN),1e9+Id) | collect"
    for at, row in enumerate(case.run(steps, f"X {size} -sum -var")):
        window = values[max(0, at + 1 - size) : at + 1]
        wanted = [sum(window), math.nan if math.isnan(sum(window)) else statistics.pvariance(window)]
        assert list(map(float, row[-2:])) == pytest.approx(wanted, 1e-6, nan_ok=True)
