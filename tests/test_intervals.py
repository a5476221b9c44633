"""NEAREST, SUBTRACT, COVERAGE and COMPLEMENT against models that look at every pair or base."""

from random import Random

import pytest
from tables import CHROMOSOMES, STORAGES, locus, random_rows, random_settings, store
from test_join import distance, interval

from gorpy.errors import DataError


@pytest.fixture
def sides(request, gor, tiny_pieces):
    random = Random(request.node.name)
    rows = random_rows(random, random.choice([0, 3, 40, 300]), random.choice([8, 100, 3000]))
    share = random.choice([0.05, 0.5, 0.95])
    is_left = [random.random() < share for _ in rows]
    tables = [[row for row, chosen in zip(rows, is_left, strict=True) if chosen == side] for side in (True, False)]
    left, right = (
        store(gor, random, stem, each, random.choice(STORAGES)) for stem, each in zip("ab", tables, strict=True)
    )
    return random, *tables, lambda step: gor(f"gor {left} | {step} {right}", **random_settings(random))


def covered(left, rights):
    return {base for row in rights if row[0] == left[0] for base in range(int(row[1]), int(row[2]))}


def runs(bases):
    starts, stops = (sorted(base for base in bases if base + step not in bases) for step in (-1, 1))
    return [[str(start), str(stop + 1)] for start, stop in zip(starts, stops, strict=True)]


@pytest.mark.parametrize("seed", range(300))
def test_nearest(seed, sides):
    random, lefts, rights, run = sides
    kinds, count = random.choices(["snp", "seg"], k=2), random.choice([1, 1, 2, 5])
    way, is_keyed = random.choice(["", "", "-before", "-after"]), random.random() < 0.4
    wanted = []
    for left in lefts:
        others = [row for row in rights if row[0] == left[0] and (not is_keyed or row[4] == left[4])]
        pairs = [(distance(*interval(left, kinds[0]), *interval(row, kinds[1])), row) for row in others]
        pairs = [
            pair for pair in pairs if not (pair[0] > 0 and way == "-before") and not (pair[0] < 0 and way == "-after")
        ]
        limit = max(sorted(abs(apart) for apart, _ in pairs)[:count], default=0)
        wanted += [[*left, str(apart), *row[1:]] for apart, row in pairs if abs(apart) <= limit] or [left + [""] * 6]
    assert run(f"nearest -{''.join(kinds)} -k {count} {way} {'-xl Key -xr Key' * is_keyed}") == wanted


@pytest.mark.parametrize("seed", range(80))
def test_subtract(seed, sides):
    _, lefts, rights, run = sides
    wanted = []
    for left in lefts:
        (start, stop), gone = interval(left, "seg"), covered(left, rights)
        is_inside = any(row[0] == left[0] and int(row[1]) < start < int(row[2]) for row in rights)
        pieces = runs(set(range(start, stop)) - gone) if start < stop else [left[1:3]] * (not is_inside)
        wanted += [[left[0], *piece, *left[3:]] for piece in pieces]
    assert run("subtract") == sorted(wanted, key=lambda row: (*locus(row), "\t".join(row)))


@pytest.mark.parametrize("seed", range(60))
def test_coverage(seed, sides):
    _, lefts, rights, run = sides
    found = run("coverage")
    assert [row[:6] for row in found] == lefts
    for row in found:
        start, stop = interval(row, "seg")
        count = sum(other[0] == row[0] and start < int(other[2]) and int(other[1]) < stop for other in rights)
        bases = len(covered(row, rights) & set(range(start, stop)))
        assert row[6:8] == [str(count), str(bases)]
        assert float(row[8]) == bases / (stop - start) if stop > start else row[8] == "NaN"


@pytest.mark.parametrize("seed", range(60))
def test_complement(seed, gor, folder, tiny_pieces):
    random = Random(seed)
    rows = [row for row in random_rows(random, random.choice([0, 5, 200]), 3000) if int(row[1]) < 2**31]
    sizes = {name: random.choice([1, 900, 4000]) for name in random.sample([*CHROMOSOMES, "chr3"], 6)}
    (folder / "sizes.txt").write_text("".join(f"{name}\t{size}\n" for name, size in sizes.items()))
    (folder / "config.txt").write_text("buildSizeFile\tsizes.txt\n")
    query = f"gor {store(gor, random, 'a', rows, 'gor')} | complement"
    wanted = [[name, *gap] for name in sorted(sizes) for gap in runs(set(range(sizes[name])) - covered([name], rows))]
    assert gor("p" * (seed < 5) + query, config="config.txt", **random_settings(random)) == wanted


def test_complement_spells_a_fasta_s_chromosomes_as_its_input_does(gor, folder):
    (folder / "r.fa").write_text(">1\nACGT\n>MT\nAC\n")
    assert gor("gorrow chr1,0,3 | complement", reference="r.fa") == [["chr1", "3", "4"], ["chrM", "0", "2"]]
    assert gor("gorrows -p 1:0-1 -segment 3 | complement", reference="r.fa") == [["1", "3", "4"], ["MT", "0", "2"]]


@pytest.mark.parametrize("command", ["subtract", "coverage", "nearest -segseg"])
def test_bad_sides(command, gor, folder):
    (folder / "b.gor").write_text("#c\ta\tb\nchr1\t9\t5\n")
    with pytest.raises(DataError, match="stops before it starts"):
        gor(f"gorrow chr1,0,30 | {command} b.gor")
    with pytest.raises(DataError, match="different kinds"):
        gor(f"gorrows -p rs1:0-1 -segment 3 | {command} <(gorrow chr1,1,2)")
