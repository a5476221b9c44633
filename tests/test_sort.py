"""SORT and merging against Python's sorted."""

import math
from random import Random

import pytest
from tables import STORAGES, as_text, locus, random_rows, random_settings, store

NAMES = ["Chrom", "Pos", "Text", "Number", "Id"]
KEYS = ["", "Text", "Text:r", "Number:n", "Number:nr,Text", "Text:r,Number:n"]


def table(random, count):
    stems = ["", "a", "abcdefg", "abcdefgh", "ENSG0000012345678", "é", "Z"]
    numbers = ["", "NA", "NaN", "-0", "0", "-Infinity", "1e3", "1000", "-2.5", "Infinity"]

    def text():
        return random.choice(stems) + random.choice(["", "", str(random.randrange(30))])

    def number():
        return random.choice([random.choice(numbers), repr(random.gauss(0, 1))])

    return [[*row[:2], text(), number(), row[-1]] for row in random_rows(random, count)]


def number_key(cell):
    value = math.nan if cell in ("", "NA") else float(cell)
    return (1, 0, 0) if math.isnan(value) else (0, value, math.copysign(1, value))


def model(rows, keys, genomic):
    rows = rows if keys else sorted(rows, key=lambda row: "\t".join(row).encode())
    for key in reversed(keys.split(",") if keys else []):
        name, _, suffix = key.partition(":")
        read = number_key if "n" in suffix else str.encode
        rows = sorted(rows, key=lambda row: read(row[NAMES.index(name)]), reverse="r" in suffix)
        if suffix == "nr":  # a gap is last here too; the blanks of GOR's own files are not gaps
            rows.sort(key=lambda row: row[NAMES.index(name)] == "NA")
    return sorted(rows, key=locus) if genomic else rows


@pytest.mark.parametrize("seed", range(150))
def test_sort(seed, gor, folder):
    random = Random(seed)
    settings = random_settings(random) | {"sort_bytes": random.choice([6000, 40_000, 1 << 25])}
    rows = table(random, random.choice([0, 1, 30, 400, 400 if settings["batch_rows"] else 5000]))
    random.shuffle(rows)
    (folder / "a.tsv").write_text(as_text(rows, NAMES))
    keys, genomic = random.choice(KEYS), random.random() < 0.5
    query = f"nor a.tsv | {'togor | sort genome' if genomic else 'sort'} {'-c' * bool(keys)} {keys}"
    assert gor(query, **settings) == model(rows, keys, genomic), query


@pytest.mark.parametrize("seed", range(30))
def test_the_top_of_a_sort(seed, gor, folder, tiny_pieces):
    random = Random(seed)
    rows, keys, count = table(random, 600), random.choice(KEYS), random.choice([0, 1, 4, 30, 700])
    random.shuffle(rows)
    (folder / "a.tsv").write_text(as_text(rows, NAMES))
    query, wanted = f"nor a.tsv | sort {'-c' * bool(keys)} {keys}", model(rows, keys, False)
    settings = random_settings(random) | {"sort_bytes": random.choice([3000, 1 << 25])}
    assert gor(f"{query} | top {count}", **settings) == wanted[:count]
    assert gor(f"{query} | skip 5 | top {count}", **settings) == wanted[5 : 5 + count]
    assert gor(f"{query} | tee >(write all.tsv) | top {count}", **settings) == wanted[:count]
    assert gor("nor all.tsv") == wanted


@pytest.mark.parametrize("seed", range(60))
def test_sort_within_a_window(seed, gor, folder, tiny_pieces):
    random = Random(seed)
    window = random.choice([1, 20, 10**12])
    rows = sorted(table(random, 400), key=lambda row: (row[0], int(row[1]) + random.uniform(0, window)))
    (folder / "a.gor").write_text(as_text(rows, NAMES))
    keys = random.choice(KEYS)
    query = f"gor a.gor | sort {'chrom' if window > 20 else window} {'-c' * bool(keys)} {keys}"
    assert gor(query, **random_settings(random), sort_bytes=random.choice([3000, 1 << 25])) == model(rows, keys, True)


@pytest.mark.parametrize("seed", range(120))
def test_several_files_are_merged_with_ties_in_their_order(seed, gor, folder, tiny_pieces):
    random = Random(seed)
    count = random.choice([2, 3, 20])
    tables = [random_rows(random, random.choice([0, 2, 60]), random.choice([3, 3, 500])) for _ in range(count)]
    names = [store(gor, random, f"t{n}", rows, random.choice(STORAGES)) for n, rows in enumerate(tables)]
    (folder / "all.gord").write_text("".join(f"{name}\tP{n}\n" for n, name in enumerate(names)))
    wanted = sorted(([*row, f"P{n}"] for n, rows in enumerate(tables) for row in rows), key=locus)
    assert gor("gor all.gord", **random_settings(random)) == wanted
    assert gor("gor -p chr2:1-300 all.gord") == [row for row in wanted if (b"chr2", 1) <= locus(row) <= (b"chr2", 300)]


@pytest.mark.parametrize("seed", range(40))
def test_merge_takes_the_lower_of_the_two_next_rows(seed, gor, tiny_pieces):
    random = Random(seed)
    left, right = random_rows(random, 80, 8), random_rows(random, 80, 8)
    query = f"gor {store(gor, random, 'a', left, 'gor')} | merge -s {store(gor, random, 'b', right, 'gorz')}"
    wanted = []
    while left or right:
        is_right = right and (not left or (locus(right[0]), "\t".join(right[0])) < (locus(left[0]), "\t".join(left[0])))
        wanted.append([*right.pop(0), "R"] if is_right else [*left.pop(0), "L"])
    assert gor(query, **random_settings(random)) == wanted
