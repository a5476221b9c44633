"""The core carries any kind of part without printing it, and joined parts hold the rows that they were given."""

from itertools import pairwise
from pathlib import Path
from random import Random

import numpy as np
import pytest

from gorpy.data.batch import Batch
from gorpy.data.filled import Filled
from gorpy.data.holding import BatchBuffer
from gorpy.data.lines import LineRules, RawLines
from gorpy.data.parts import BasePart, Lines, Numbers
from gorpy.data.undecoded import Undecoded
from gorpy.errors import RowError
from gorpy.execution.coalescing import coalesce
from gorpy.execution.context import Settings
from gorpy.kernels.text.cells import SMALL_SHARE, Text, padded
from gorpy.session.run import Run

SAMPLES, ROWS = 8, 300
SHIFTS = np.arange(0, 8, 2, dtype=np.uint8)


class TwoBitCalls(BasePart):
    """A kind of part that the core has never heard of: a column of genotypes, four to a byte."""

    width = 1
    printed = 0

    def __init__(self, packed):
        self.packed = packed

    @staticmethod
    def of(text):
        calls = np.frombuffer(b"".join(text.values()), np.uint8).reshape(text.size, SAMPLES // 4, 4) - ord("0")
        return TwoBitCalls(np.bitwise_or.reduce(calls << SHIFTS, axis=2))

    def __len__(self):
        return len(self.packed)

    def text(self):
        TwoBitCalls.printed += 1
        return Text.of([row.tobytes() for row in (self.packed[:, :, None] >> SHIFTS & 3) + ord("0")])

    def columns(self, first, stop):
        return self

    def take(self, rows):
        return TwoBitCalls(self.packed[rows])

    def slice(self, start, stop):
        return TwoBitCalls(self.packed[start:stop])

    def byte_count(self):
        return len(self) * (SAMPLES + 1)

    def held_bytes(self):
        return self.packed.nbytes

    def compact(self):
        is_sparse = self.packed.nbytes < SMALL_SHARE * getattr(self.packed.base, "nbytes", 0)
        return TwoBitCalls(self.packed.copy()) if is_sparse else self

    @staticmethod
    def concat(parts):
        if all(isinstance(part, TwoBitCalls) for part in parts):
            return TwoBitCalls(np.concatenate([part.packed for part in parts]))
        return None


@pytest.fixture
def pack(monkeypatch):
    """Write the tables, and give a function after which the text reader packs the last column of calls.gor."""
    random = Random(1)
    calls = ["".join(random.choices("0123", k=SAMPLES)) for _ in range(ROWS)]
    rows = [f"chr{1 + row // 200}\t{10 * row + 1}\tv{row}\t{row % 7}\t{calls[row]}\n" for row in range(ROWS)]
    Path("calls.gor").write_text("#Chrom\tPos\tId\tN\tCalls\n" + "".join(rows))
    genes = [(1, 0, 900), (1, 905, 906), (1, 950, 1500), (1, 5000, 5001), (2, 2000, 2600), (3, 1, 2)]
    Path("genes.gor").write_text("#Chrom\tStart\tStop\n" + "".join("chr{}\t{}\t{}\n".format(*each) for each in genes))
    Path("map.tsv").write_text("#N\tName\n1\tone\n2\ttwo\n2\tboth\n")
    split = LineRules.batch

    def packed(rules, lines):
        batch = split(rules, lines)
        return batch.replaced({4: TwoBitCalls.of(batch.text(4))}) if batch.width == 5 else batch

    monkeypatch.setattr(TwoBitCalls, "printed", 0)
    return lambda: monkeypatch.setattr(LineRules, "batch", packed)


CARRIERS = [
    "gor calls.gor | where N > 2 | calc M N*2 | select 1,2,Calls,M | rename M K | replace K K+1 | skip 3 | top 99",
    "nor calls.gor | hide Id | columnsort Calls | rownum",
    "gor calls.gor | join -snpseg genes.gor",
    "gor calls.gor | join -snpseg -l genes.gor",
    "gor calls.gor | join -snpseg -n genes.gor",
    "gor genes.gor | join -segsnp calls.gor",
    "gor genes.gor | join -segsnp <(gor calls.gor | where N = 3 | calc M N/2)",
    "gor genes.gor | join -segsnp -l -e 0 calls.gor | where Pos != 11",
    "gor genes.gor | join -segsnp -l -e 0 calls.gor | leftwhere Stop N = 9 -e 0",
    "gor genes.gor | join -segseg <(gor genes.gor | join -segsnp -l calls.gor)",
    "gor genes.gor | join -segsnp <(gor calls.gor | join -snpseg -l genes.gor)",
    "gor calls.gor | join -snpsnp -f 100 -xl N -xr N calls.gor",
    "gor calls.gor | map map.tsv -c N -m none | multimap map.tsv -c N | inset map.tsv -c N",
    "gor calls.gor | top 40 | granno chrom -max -ic N",
    "gor calls.gor | group 500 -steps 2 -sum -ic N | join -segsnp calls.gor",
    "gor calls.gor | collect N 4 -sum | split Id -s 1",
]


@pytest.mark.parametrize("batch_rows", [0, 5])
@pytest.mark.parametrize("query", CARRIERS)
def test_a_new_kind_of_part_is_carried_unprinted(query, batch_rows, pack, gor):
    expected = gor(query)
    pack()
    with Run(Settings(threads=2, batch_rows=batch_rows)) as run:
        batch = run.start(query).whole()
        assert TwoBitCalls.printed == 0
        assert [line.decode().split("\t") for line in batch.joined_rows().values()] == expected
    assert TwoBitCalls.printed or "N = 9" in query


def test_a_new_kind_of_part_is_coalesced_and_teed_unprinted(pack):
    pack()
    with Run(Settings(batch_rows=5)) as run:
        for stream in run.start("gor calls.gor").tee():
            columns = list(coalesce(stream, lambda batch: batch.column(4), 2000))
            assert 1 < len(columns) < 10
            assert sum(len(column.packed) for column in columns) == ROWS
    assert TwoBitCalls.printed == 0


def test_a_part_that_is_decoded_on_first_use_keeps_its_kind():
    calls = TwoBitCalls.of(Text.of([b"01230123"] * 100))
    lazy = Batch(100, [Undecoded(lambda _, rows: calls.take(rows), np.arange(100), range(1))])
    held = BatchBuffer(lazy.slice(row, row + 1) for row in range(20))
    assert (held.rows, held.byte_count()) == (20, 20 * (SAMPLES + 1))
    assert held.drain_joined().column(0).packed.shape == (20, 2)
    assert (len(held), held.rows, held.byte_count()) == (0, 0, 0)


@pytest.mark.parametrize("query", ["sort genome -c N", "merge calls.gor", "distinct", "atmax 100 N"])
def test_a_step_that_works_on_lines_prints_a_new_kind_of_part(query, pack, gor):
    expected = gor(f"gor calls.gor | {query}")
    pack()
    assert gor(f"gor calls.gor | {query}") == expected


def random_part(random, rows):
    """Store rows of cells as a part of any kind."""
    width, lines = len(rows[0]), Text.of([b"\t".join(row) for row in rows])
    columns = [Text.of(cells) for cells in zip(*rows, strict=True)]
    present = [row for row in rows if set(row) != {b"0"}]
    is_present = np.array([set(row) != {b"0"} for row in rows])
    kinds = [
        Lines(lines, width),
        Lines(lines, width).columns(0, width),
        Undecoded(lambda column, some: columns[column].take(some), np.arange(len(rows)), range(width)),
        Filled(Batch.of(present), is_present, b"0", width),
        Filled(Batch.of(rows), np.ones(len(rows), np.bool_), b"other", width),
    ]
    if width == 1:
        kinds += [Numbers(np.array([int(row[0]) for row in rows]))] * 2
    return random.choice(kinds)


@pytest.mark.parametrize("seed", range(60))
def test_parts_of_any_kinds_and_layouts_are_held_and_joined(seed):
    random, held, expected = Random(seed), BatchBuffer(), []
    width = random.randint(1, 5)
    for _ in range(random.choice([2, 3, 14])):
        rows = [random.choices([b"0", b"0", b"7", b"-12"], k=width) for _ in range(random.choice([1, 4, 200]))]
        edges = sorted({0, width, *random.choices(range(width), k=random.randint(0, 2))})
        parts = [random_part(random, [row[a:b] for row in rows]) for a, b in pairwise(edges)]
        picks = random.choices(range(len(rows)), k=random.randint(0, 5))
        start = random.randint(0, len(picks) // 2)
        held.add(Batch(len(rows), parts).take(np.array(picks, np.int64)).slice(start, len(picks)))
        expected += [rows[row] for row in picks[start:]]
    assert held.rows == len(expected)
    batch = held.drain_joined()
    assert batch.joined_rows().values() == [b"\t".join(row) for row in expected]
    for column in range(width if expected else 0):
        assert batch.text(column).values() == [row[column] for row in expected]


@pytest.mark.parametrize("row", [b"chr1\t2", b"chr1\t2\ta\tb"])
@pytest.mark.parametrize(
    "rebuild",
    [
        lambda batch: batch.parts,
        lambda batch: batch.append(Text.constant(b"x", batch.size)),
        lambda batch: batch.replaced({2: Text.constant(b"x", batch.size)}),
        lambda batch: Batch.concat([batch, batch]),
        Batch.joined_rows,
        Batch.cells,
        Batch.fitted,
    ],
)
def test_a_ragged_row_is_passed_on_but_never_rebuilt(row, rebuild):
    lines = b"chr1\t1\ta\n" * 200 + row + b"\n"
    batch = LineRules(3, False).batch(RawLines(padded(lines), len(lines), str)).slice(199, 201).compact()
    assert batch.lines().values() == [b"chr1\t1\ta", row]
    rebuild(batch.slice(0, 1))
    with pytest.raises(RowError, match="but the header has 3 columns") as raised:
        rebuild(batch)
    assert raised.value.row == 1


@pytest.mark.parametrize("row", [-1, 2, 10**10, -(2**63)])
def test_a_row_number_out_of_range_is_an_error(row):
    with pytest.raises(IndexError):
        Text.of([b"a", b"b"]).take(np.array([0, row, 1]))


def test_a_slice_out_of_range_is_an_error():
    with pytest.raises(IndexError):
        Text.of([b"a", b"b"]).slice(1, 3)
