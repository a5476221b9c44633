"""GROUP and DISTINCT against models that hold every row."""

import math
import statistics
from fractions import Fraction
from itertools import groupby
from random import Random

import pytest
from tables import random_rows, random_settings, store
from test_numbers import printed

NAMES = ["Chrom", "Pos", "Key", "Text", "Integer", "Float"]
ALL = "-count -cdist -min -med -max -set -lis -dis -avg -std -sum -sc Text -ic Integer -fc Float"


def table(random):
    integers = ["1", "2", "-7", "007", "9007199254740993", "", "NA", *random.choice([[], ["0.75", "2.0"]])]
    floats = ["0.1", "0.10", "2.5", "-1e-5", "1e9", "", ".", "NaN"]
    texts = ["", "a", "Z", "100", "9", "a long text, with a comma", "é"]
    rows = random_rows(random, random.choice([1, 30, 300]))
    return [[*row[:2], row[4], *map(random.choice, (texts, integers, floats))] for row in rows]


def text_aggregates(cells):
    ordered = sorted(cells, key=str.encode)
    distinct = list(dict.fromkeys(ordered))
    return [ordered[0], ordered[len(cells) // 2], ordered[-1], ",".join(distinct), ",".join(cells), str(len(distinct))]


class Near:
    """Equal to a cell that holds nearly this number."""

    def __init__(self, value):
        self.value = value

    def __eq__(self, cell):
        return math.isclose(float(cell), self.value, rel_tol=2e-11)


def number_aggregates(cells, as_integers):
    cells = [cell for cell in cells if cell not in ("", "NA", ".", "NaN")]
    if not cells:
        return [""] * 9
    values = [int(cell) if as_integers and "." not in cell else float(cell) for cell in cells]
    total = squares = 0.0
    for value in map(float, values):
        total += value
        squares += value * value
    ordered, count = sorted(values), len(values)
    show = (lambda value: str(int(value))) if as_integers else printed
    median = ordered[count // 2] if as_integers else (ordered[(count - 1) // 2] + ordered[count // 2]) / 2
    plain = math.sqrt(abs(squares / count - (total / count) * (total / count)))
    deviation = statistics.pstdev(map(Fraction, values))
    return [
        *map(show, (ordered[0], median, ordered[-1])),
        ",".join(dict.fromkeys(map(show, ordered))),
        ",".join(cells),
        str(len(set(values))),
        printed(total / count),
        printed(plain) if math.isclose(plain, deviation, rel_tol=1e-12) else Near(deviation),
        show(sum(map(Fraction, values)) if as_integers else total),
    ]


def aggregates(rows):
    texts, integers, floats = list(zip(*rows, strict=True))[3:]
    counts = [str(len(rows)), str(len(set(map(tuple, rows))))]
    return [*counts, *text_aggregates(texts), *number_aggregates(integers, True), *number_aggregates(floats, False)]


def bins_of(row, size, steps):
    position = int(row[1])
    if size == "genome":
        return [("chrA", 0, 1_000_000_000)]
    if size == "chrom":
        return [(row[0], 0, {"chr1": 250, "chr2": 250, "chrX": 200, "chr9": 150, "chr10": 150}.get(row[0], 0) * 10**6)]
    if size == 1:
        return [(row[0], position)]
    if steps == 1:
        start = max(position - 1, 0) // size * size
        return [(row[0], start, start + size)]
    near = position * steps // size
    starts = {math.floor(k / steps * size + 0.5) for k in range(max(0, near - steps - 3), near + 3)}
    return [(row[0], start, start + size) for start in starts if start < position <= start + size]


@pytest.mark.parametrize("seed", range(200))
def test_group(seed, gor, tiny_pieces):
    random = Random(seed)
    rows = table(random)
    size, steps = random.choice([1, 7, 10, 500, "chrom", "genome"]), random.choice([1, 1, 3, 7])
    has_key = random.random() < 0.7
    groups = {}
    for row in rows:
        for name in bins_of(row, size, steps):
            groups.setdefault((*name, *row[2:3] * has_key), []).append(row)
    wanted = [[*map(str, name), *aggregates(members)] for name, members in sorted(groups.items())]
    query = (
        f"gor {store(gor, random, 'a', rows, 'gor', NAMES)} | group {size} -steps {steps} {'-gc Key' * has_key} {ALL}"
    )
    assert gor(query, **random_settings(random)) == wanted, query


@pytest.mark.parametrize("seed", range(30))
def test_group_in_runs_and_distinct(seed, gor, tiny_pieces):
    random = Random(seed)
    rows = table(random)
    name, settings = store(gor, random, "a", rows, "gor", NAMES), random_settings(random)
    runs = [[key, *aggregates(list(run))] for key, run in groupby(rows, lambda row: row[2])]
    assert gor(f"nor {name} | group -ordered -gc Key {ALL}", **settings) == runs
    distinct = [list(row) for row in dict.fromkeys(tuple(row[:3]) for row in rows)]
    assert gor(f"gor {name} | select 1-3 | distinct", **settings) == distinct
    assert gor(f"nor {name} | select 1-3 | distinct", **settings) == distinct


def test_integer_sum_beyond_64_bits_is_exact(gor):
    assert gor("norrows 3 | calc v 9223372036854775807 | group -sum -ic v") == [[str(3 * (2**63 - 1))]]


@pytest.mark.parametrize("seed", range(20))
def test_distinct_beyond_its_memory(seed, gor, folder):
    random = Random(seed)
    rows = [
        [random.choice(["a", "a b", "ab", "é"]), str(random.randrange(200)) * random.randrange(3)] for _ in range(900)
    ]
    (folder / "a.tsv").write_text("#A\tB\n" + "".join("\t".join(row) + "\n" for row in rows))
    expected = [list(row) for row in dict.fromkeys(map(tuple, rows))]
    assert gor("nor a.tsv | distinct", sort_bytes=random.choice([3000, 105_000]), batch_rows=37) == expected


@pytest.mark.parametrize("seed", range(10))
def test_medians_of_large_groups(seed, gor, folder):
    random = Random(seed)
    spread = random.choice([1, 3, 10**6])
    rows = [(f"g{int(random.expovariate(1))}", random.randint(-spread, spread)) for _ in range(3000)]
    rows = sorted(rows, reverse=seed > 7) if seed > 5 else rows
    (folder / "a.tsv").write_text("#Key\tWhole\tHalf\n" + "".join(f"{key}\t{n}\t{n / 2}\n" for key, n in rows))
    groups = {key: [n for other, n in rows if other == key] for key, _ in sorted(dict(rows).items())}
    wanted = [(key, statistics.median_high(each), statistics.median(each) / 2) for key, each in groups.items()]
    found = gor("nor a.tsv | group -gc Key -med -ic Whole -fc Half")
    assert [(key, int(whole), float(half)) for key, whole, half in found] == wanted
