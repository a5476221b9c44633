"""Functions on genotype probabilities that are coded as characters, where ! is 1 and ~ is 0.

A pair of characters gives the probability of one alternative allele, and then that of two.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from gorpy.data.arrays import Bools, Doubles, Ints
from gorpy.data.cells import choose_cells, concat_cells
from gorpy.data.numbers import with_decimals
from gorpy.errors import excerpt
from gorpy.expressions.declaration import Function
from gorpy.expressions.functions.arithmetic import rounded
from gorpy.expressions.functions.lists import numbers_in, with_separator
from gorpy.expressions.functions.text import character_code
from gorpy.expressions.rows import Values, fail_where
from gorpy.expressions.splitting import by_pattern
from gorpy.kernels.text.cells import Text
from gorpy.kernels.text.substrings import trim

SPACE, CERTAIN, STEPS = 32, 33, 93
CHARACTERS = Text.of([bytes([code]) for code in range(128)])


def probability(text: Text, place: int) -> tuple[Doubles, Bools]:
    """Decode the character at this index, and say where it is a space, which stands for a missing value."""
    codes = character_code(text, np.full(text.size, place))
    return 1 - (codes - CERTAIN) / STEPS, codes == SPACE


def pair(text: Text) -> tuple[Doubles, Doubles, Bools]:
    """Decode each cell's first two characters, and say where the pair is missing."""
    first, missing = probability(text, 0)
    return first, probability(choose_cells(missing, Text.constant(b"  ", text.size), text), 1)[0], missing


def _format_probabilities(values: Doubles) -> Text:
    """Print probabilities with at most three decimals.

    They are whole numbers of steps, so each is printed only once.
    """
    steps = rounded(values * STEPS)
    min_steps = steps.min()
    table = with_decimals(np.arange(min_steps, steps.max() + 1) / STEPS, 3)
    return trim(trim(table, ord("0"), ord("0"), False), ord("."), ord("."), False).take(steps - min_steps)


def as_numbers(count: int, text: Text) -> Text:
    """Decode each cell as `count` probabilities: p1, p1;p2 or p0;p1;p2. A missing value gives 0;0;0."""
    if count == 1:
        first, missing = probability(text, 0)
        printed = _format_probabilities(first)
    else:
        first, second, missing = pair(text)
        none: list[Text | bytes] = [_format_probabilities(np.abs(1 - first - second)), b";"] if count == 3 else []
        printed = concat_cells(*none, _format_probabilities(first), b";", _format_probabilities(second))
    return choose_cells(missing, Text.constant(b"0;0;0", text.size), printed)


def one_probability(place: int, text: Text) -> Doubles:
    """Decode the character at this index, with 0 for a missing value."""
    values, missing = probability(text, place)
    return np.where(missing, 0, values)


def dose(text: Text) -> Doubles:
    """Return the expected number of alternative alleles, p1 + 2*p2, with 0 for a missing value."""
    first, second, missing = pair(text)
    return np.where(missing, 0, first + 2 * second)


def call_genotypes(is_phased: bool, text: Text, threshold: Doubles) -> Text:
    """Call each genotype as the first of 2, 1 and 0 whose probability reaches the threshold; and else as 3.

    With `is_phased`, each character is the probability that one haplotype has the alternative allele.
    """
    a, b, missing = pair(text)
    none, one, two = ((1 - a) * (1 - b), (1 - a) * b + a * (1 - b), a * b) if is_phased else (1 - a - b, a, b)
    return CHARACTERS.take(
        ord("0") + np.select([missing, two >= threshold, one >= threshold, none >= threshold], [3, 2, 1, 0], 3)
    )


def _codes(values: Doubles) -> Ints:
    codes = CERTAIN + rounded((1 - values) * STEPS)
    is_bad = (codes < CERTAIN) | (codes > CERTAIN + STEPS) | np.isnan(values)
    fail_where(is_bad, lambda row: f"{values[row]} is not a probability")
    return codes


def as_characters(count: int, text: Text, separator: bytes = b";") -> Text:
    """Encode p1;p2 or p0;p1;p2, as `count` is 2 or 3, as two characters. Three zeros give two spaces, for missing."""
    lists = by_pattern(text, separator)
    fail_where(lists.counts < count, lambda row: f"'{excerpt(text[row])}' does not hold {count} probabilities")
    values = numbers_in(lists.first(np.full(text.size, count))).reshape(-1, count)
    missing = ~values.any(axis=1) & (count == 3)
    return concat_cells(*(CHARACTERS.take(np.where(missing, SPACE, _codes(values[:, place]))) for place in (-2, -1)))


def _reader(name: str, meaning: str, result: str, body: Callable[[Text], Values]) -> Function:
    return Function(f"{name}(s)", meaning, f"{name.lower()}('k'+Ref)", {f"text -> {result}": body})


def _caller(name: str, meaning: str, is_phased: bool) -> Function:
    signatures = {"text, dbl -> text": partial(call_genotypes, is_phased)}
    return Function(f"{name}(s,x)", meaning, f"{name.lower()}('k'+Ref,0.5)", signatures)


FUNCTIONS = [
    _reader(
        "CHAR2PR",
        "The first character's probability, to three decimals: ! is 1 and ~ is 0. A space, for missing, gives 0;0;0.",
        "text",
        partial(as_numbers, 1),
    ),
    _reader(
        "CHARS2PRPR", "p1;p2: the probabilities of one and of two alternative alleles.", "text", partial(as_numbers, 2)
    ),
    _reader("CHARS2PRPRPR", "p0;p1;p2.", "text", partial(as_numbers, 3)),
    _reader("CHARS2PRHOM", "The first character's probability, despite the name.", "dbl", partial(one_probability, 0)),
    _reader("CHARS2PRHET", "The second character's probability, despite the name.", "dbl", partial(one_probability, 1)),
    _reader("CHARS2DOSE", "p1 + 2*p2.", "dbl", dose),
    _caller("CHARS2GT", "The first of 2, 1 and 0 whose probability is at least x; else 3.", False),
    _caller("CHARSPHASED2GT", "The same, where each character is for one haplotype.", True),
    Function(
        "PR2CHAR(x)",
        "The character for a probability.",
        "pr2char(AF)",
        {"dbl -> text": lambda values: CHARACTERS.take(_codes(values))},
    ),
    Function(
        "PRPR2CHARS(s[,sep])",
        "Two characters from p1;p2.",
        "prpr2chars('0.25;'+AF)",
        with_separator("text", "setting", "text", partial(as_characters, 2)),
    ),
    Function(
        "PRPRPR2CHARS(s[,sep])",
        "Two characters from p0;p1;p2, or two spaces if all three are 0.",
        "prprpr2chars('0.5;0.25;'+AF)",
        with_separator("text", "setting", "text", partial(as_characters, 3)),
    ),
]
