"""MAP, MULTIMAP, INSET, SPLIT and UNPIVOT against nested loops."""

from itertools import zip_longest
from pathlib import Path
from random import Random

import pytest
from tables import as_text, random_settings

from gorpy.errors import DataError


def table(random, name, names, is_sorted=False):
    words = ["", "a", "A", "b", "ab", "é", "1", "1.0", "a,b", " a, b,"]
    rows = [
        [random.choice("xyz"), *random.choices(words, k=len(names) - 1)] for _ in range(random.choice([0, 1, 20, 150]))
    ]
    rows.sort(key=lambda row: "\t".join(row[:2]).upper().encode() if is_sorted else 0)
    Path(name).write_text(as_text(rows, names))
    return rows


@pytest.mark.parametrize("seed", range(60))
def test_lookups(seed, gor, tiny_pieces):
    random = Random(seed)
    command, is_ordered, fills = (
        random.choice(["map", "multimap", "inset"]),
        random.random() < 0.5,
        random.random() < 0.5,
    )
    fold = str.upper if is_ordered or random.random() < 0.5 else str
    rows, lookup = table(random, "t.tsv", ["K", "L", "M"], is_ordered), table(random, "l.tsv", [*"KLVW"], is_ordered)
    wanted = []
    for row in rows:
        found = [each[2:] for each in lookup if list(map(fold, each[:2])) == list(map(fold, row[:2]))]
        if command == "map":
            found = [[",".join(column) for column in zip(*found, strict=True)]] * bool(found)
        added = [[]] * bool(found) if command == "inset" else found or [["?", "?"]] * fills
        wanted += [row + cells for cells in added]
    options = f"{'-cis' * (fold is str.upper)} {'-ordered' * is_ordered} {'-m ?' * fills}"
    assert gor(f"nor t.tsv | {command} -c K,L l.tsv {options}", **random_settings(random)) == wanted


def test_disorder_in_the_tail_of_an_ordered_lookup_is_found(gor, tiny_pieces):
    Path("l.tsv").write_text("#K\tV\n" + "".join(f"k{number:04}\t1\n" for number in range(1000)) + "a\t1\n")
    with pytest.raises(DataError, match="'a' comes after 'k0999'"):
        gor("norrows 1 | calc K 'a' | map -c K l.tsv -ordered -m none")


@pytest.mark.parametrize("seed", range(10))
def test_split_and_unpivot(seed, gor, tiny_pieces):
    random = Random(seed)
    rows, settings = table(random, "t.tsv", ["K", "A", "B"]), random_settings(random)
    one = [[k, piece.strip() if "," in a else piece, b] for k, a, b in rows for piece in a.split(",")]
    assert gor("nor t.tsv | split A", **settings) == one
    both = [[k, *pair] for k, a, b in rows for pair in zip_longest(a.split(","), b.split(","), fillvalue="-")]
    assert gor("nor t.tsv | split A,B -e '-'", **settings) == both
    assert gor("nor t.tsv | unpivot B,K", **settings) == [
        [a, *pair] for k, a, b in rows for pair in (("B", b), ("K", k))
    ]
