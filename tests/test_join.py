"""JOIN and SELFJOIN against a model that tries every pair."""

from random import Random

import pytest
from tables import STORAGES, random_rows, random_settings, store

from gorpy.errors import DataError

CONDITIONS = {
    "-snpsnp": ("snp", "snp"),
    "-snpseg": ("snp", "seg"),
    "-segsnp": ("seg", "snp"),
    "-segseg": ("seg", "seg"),
    "-varseg": ("var", "seg"),
    "-segvar": ("seg", "var"),
    "-varseg -segvar": ("var", "var"),
}
MODES = ["", "-l", "-r", "-l -r", "-i", "-n", "-ic", "-ir", "-t", "-t -c -l", "-o 2", "-o 1 -l -r", "-m", "-o 2 -t -c"]


def interval(row, kind):
    position = int(row[1])
    return {
        "snp": (position - 1, position),
        "seg": (position, int(row[2])),
        "var": (position - 1, position - 1 + len(row[3])),
    }[kind]


def distance(a, b, c, d):
    def gap(point):
        return 0 if c < point <= d else c + 1 - point if point <= c else d - point

    return 0 if a < d and c < b else min(gap(b), gap(a + 1), key=abs)


def model(lefts, rights, kinds, fuzz, key, mode):
    words = mode.split()
    is_reduced = "-r" in words or (kinds == ("snp", "snp") and not fuzz)
    first = {"snp": 2, "seg": 3, "var": 1}[kinds[1]] if is_reduced else 1
    most = int(words[words.index("-o") + 1]) if "-o" in words else 1 if "-m" in words and fuzz else None
    spans = [interval(right, kinds[1]) for right in rights]
    rows, used = [], set()
    for left in lefts:
        a, b = interval(left, kinds[0])
        matches = [
            (distance(a, b, c, d), right)
            for right, (c, d) in zip(rights, spans, strict=True)
            if a - fuzz < d and c < b + fuzz and left[0] == right[0] and key(left) == key(right)
        ]
        if most:
            matches = sorted(matches, key=lambda match: abs(match[0]))[:most]
        added = [[str(apart)] * (not is_reduced) + right[first:] for apart, right in matches]
        nothing = [["none"] * (len(left) - first + (not is_reduced))] * ("-l" in words)
        if mode in ("-i", "-n"):
            rows += [left] * (bool(matches) == (mode == "-i"))
        elif mode == "-ic":
            rows.append([*left, str(len(matches))])
        elif mode == "-ir":
            rows += [right for _, right in matches if right[-1] not in used]
            used |= {right[-1] for _, right in matches}
        elif "-t" in words:
            lists = [[",".join(column) for column in zip(*added, strict=True)]] if added else nothing
            rows += [left + [str(len(added))] * ("-c" in words) + cells for cells in lists]
        else:
            rows += [left + cells for cells in added or nothing]
    return rows


@pytest.mark.parametrize("seed", range(400))
def test_join(seed, gor, tiny_pieces):
    random = Random(seed)
    spread = random.choice([8, 100, 3000, 3000])
    both = random_rows(random, random.choice([3, 40, 400]), spread)
    share = random.choice([0.01, 0.05, 0.3])
    lefts = [row for row in both if random.random() < share]
    rights = [row for row in both if random.random() < 0.8]
    condition, mode, fuzz = random.choice(list(CONDITIONS)), random.choice(MODES), random.choice([0, 0, 1, 7])
    keys, key = random.choice(
        [
            ("", lambda row: 0),
            ("", lambda row: 0),
            ("-xl Key -xr Key", lambda row: row[4]),
            ("-xl Key,Ref -xr Key,Ref -xcis", lambda row: (row[4].lower(), row[3])),
        ]
    )
    left = store(gor, random, "left", lefts, random.choice(STORAGES))
    right = store(gor, random, "right", rights, random.choice([*STORAGES, "gor", "gorz", "gorz"]))
    if random.random() < 0.3:
        right, rights = f"<(gor {right} | where Key != 'b')", [row for row in rights if row[4] != "b"]
    query = f"gor {left} | join {condition} -f {fuzz} {keys} {mode} -e none {right}"
    assert gor(query, **random_settings(random)) == model(lefts, rights, CONDITIONS[condition], fuzz, key, mode), query


@pytest.mark.parametrize("seed", range(30))
def test_selfjoin(seed, gor, tiny_pieces):
    random = Random(seed)
    rows, fuzz = random_rows(random, 120), random.choice([0, 2, 30])
    pairs = [(a, b, int(b[1]) - int(a[1])) for a in rows for b in rows if a[0] == b[0] and a[4] == b[4]]
    wanted = [[*a, str(apart - (apart > 0)), *b[1:]] for a, b, apart in pairs if abs(apart) <= fuzz]
    name = store(gor, random, "a", rows, "gor")
    assert gor(f"gor {name} | selfjoin -f {fuzz} -x Key", **random_settings(random)) == wanted


@pytest.mark.parametrize("seed", range(60))
def test_any_misplaced_row_is_an_error(seed, gor, tiny_pieces):
    """Wherever it lies, even far beyond the last row of the other side."""
    random = Random(seed)
    rows = random_rows(random, 200, 3000)
    at = random.choice(
        [at for at in range(1, 199) if rows[at][0] == rows[at - 1][0] and rows[at][1] != rows[at - 1][1]]
    )
    good = store(gor, random, "good", rows[:3], "gor")
    rows.insert(random.randint(at + 1, 200), rows[at - 1])
    bad = store(gor, random, "bad", rows, random.choice(["gor", "gz"]))
    for query in (
        f"gor {good} | join -snpsnp {bad}",
        f"gor {good} | join -snpsnp <(gor {bad} | skip 0)",
        f"gor {bad} | join -snpsnp {good}",
        f"gor {good} {bad}",
        f"gor {good} | merge {bad}",
        f"gor -p {rows[0][0]}:1-2 {bad} | top 1",
    ):
        with pytest.raises(DataError, match=r"(?s)out of genomic order.*bad\.gor.*, line \d+"):
            gor(query, **random_settings(random))


def test_skipped_rows_do_not_change_types(gor, tiny_pieces, folder):
    (folder / "right.gor").write_text(
        "#c\tp\tv\n" + "".join(f"chr1\t{n}\t{0.5 if n == 9 else 2}\n" for n in range(12_000))
    )
    assert gor("gorrow chr1,11000 | join -snpsnp <(gor right.gor | calc w v+1)") == [["chr1", "11000", "2", "3.0"]]
