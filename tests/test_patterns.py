"""The kernels and RE2 must give what Python's `re` gives."""

from random import Random

import pytest

from gorpy.expressions.patterns import Pattern
from gorpy.kernels.text.cells import Text

ATOMS = [
    "a",
    "b",
    "A",
    ",",
    r"\.",
    ".",
    ".*",
    r"\d",
    r"\w",
    r"\s",
    "[ab]",
    "[^a]",
    "[,.]",
    "é",
    r"\b",
    "^",
    "$",
    "(?=a)",
]


def random_pattern(random, depth=0):
    pattern = ""
    for _ in range(random.randint(depth > 0, 3)):
        if depth < 2 and random.random() < 0.25:
            inner = "|".join(random_pattern(random, depth + 1) for _ in range(random.choice([1, 1, 2])))
            atom = f"({random.choice(['', '', '?:'])}{inner})"
        else:
            atom = random.choice(ATOMS)
        is_repeatable = atom not in (".*", r"\b", "^", "$", "(?=a)")
        pattern += atom + (random.choice(["", "", "", "*", "+", "?", "+?", "{2}"]) if is_repeatable else "")
    return pattern


def strings(text):
    return [cell.decode() for cell in text.values()]


def pieces(python, cell):
    ends = [end for found in python.finditer(cell) if found.end() for end in found.span()]
    return [cell[start:stop] for start, stop in zip([0, *ends[1::2]], [*ends[::2], None], strict=True)]


@pytest.mark.parametrize("seed", range(30))
def test_every_means_agrees(seed, tiny_pieces):
    random = Random(seed)
    cells = ["".join(random.choices("aabAB1 ,.é\t", k=random.randrange(12))) for _ in range(40)]
    text = Text.of([cell.encode() for cell in cells])
    for _ in range(40):
        source = random_pattern(random)
        pattern = Pattern(source, random.random() < 0.3)
        python, numbers = pattern.python, range(pattern.python.groups + 1)
        for whole, search in ((True, python.fullmatch), (False, python.search)):
            found = list(map(search, cells))
            assert pattern.test(text, whole).tolist() == list(map(bool, found)), source
            matched, groups = pattern.groups(text, numbers, whole, b"null")
            got = [list(row) if hit else None for hit, *row in zip(matched, *map(strings, groups), strict=True)]
            assert got == [each and [each[0], *each.groups("null")] for each in found], source
        for first_only in (False, True):
            wanted = [python.sub(rf"<\\\g<{numbers[-1]}>>", cell, first_only) for cell in cells]
            assert strings(pattern.replace(text, ["<\\", numbers[-1], ">"], first_only)) == wanted, source
        assert strings(pattern.split(text).joined(b"~")) == ["~".join(pieces(python, cell)) for cell in cells], source
