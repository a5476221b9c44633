"""Functions on text. Lengths and positions count code points, and positions start at 0."""

from __future__ import annotations

from functools import partial

import numpy as np

from gorpy.data.arrays import Ints, first_rows
from gorpy.data.cells import choose_cells, concat_cells, in_case
from gorpy.data.lists import Lists
from gorpy.errors import excerpt
from gorpy.expressions.declaration import Function
from gorpy.expressions.operators import operate
from gorpy.expressions.rows import fail_where
from gorpy.kernels.relational.keys import KeyTable
from gorpy.kernels.text.cells import Text
from gorpy.kernels.text.characters import first_codes, mismatches, reverse
from gorpy.kernels.text.strings import ANY_RUN, character_counts, cut, find, matches_wildcards
from gorpy.kernels.text.substrings import chunks, trim


def left(text: Text, counts: Ints) -> Text:
    """Return the first `counts` characters of each cell, or all if it has fewer."""
    _refuse_negative(counts)
    return cut(text, np.zeros_like(counts), counts)


def right(text: Text, counts: Ints) -> Text:
    """Return the last `counts` characters of each cell, or all if it has fewer."""
    _refuse_negative(counts)
    lengths = character_counts(text)
    return cut(text, np.maximum(lengths - counts, 0), lengths)


def substring(text: Text, starts: Ints, stops: Ints) -> Text:
    """Return the characters from each start up to its stop.

    A start outside the cell or after the stop fails its row.
    """
    outside = (starts < 0) | (starts > np.minimum(stops, character_counts(text)))
    fail_where(outside, lambda row: f"'{excerpt(text[row])}' has no characters from {starts[row]} to {stops[row]}")
    return cut(text, starts, stops)


def character_code(text: Text, places: Ints) -> Ints:
    """Return the code point at each row's index. An index outside the cell fails its row."""
    codes = first_codes(cut(text, np.maximum(places, 0), text.lengths()))
    fail_where((places < 0) | (codes < 0), lambda row: f"'{excerpt(text[row])}' has no character {places[row]}")
    return codes


def replace(text: Text, old: Text, new: Text) -> Text:
    """Replace every occurrence of `old`. An empty one occurs between all characters, and at both ends."""
    replaced = Lists.split(text, old).joined(new)
    has_old = old.lengths() > 0
    if has_old.all():
        return replaced
    return choose_cells(has_old, replaced, choose_cells(text.lengths() > 0, concat_cells(new, replaced, new), new))


def in_pieces(text: Text, sizes: Ints, separator: Text | bytes = b",") -> Text:
    """Cut each cell into pieces of `sizes` characters, and join them with the separator."""
    return Lists(*chunks(text, sizes)).joined(separator)


def without_brackets(text: Text) -> Text:
    """Remove a leading ( and a trailing ), each on its own, from cells of two characters or more."""
    lengths = character_counts(text)
    opens, closes = (matches_wildcards(text, ends, False) & (lengths > 1) for ends in (b"(" + ANY_RUN, ANY_RUN + b")"))
    return cut(text, opens.astype(np.int64), lengths - closes)


def quoted(quote: bytes, text: Text) -> Text:
    """Wrap each cell in the quote, with a backslash before every such quote inside it."""
    return concat_cells(quote, Lists.split(text, quote).joined(b"\\" + quote), quote)


def unquoted(quote: bytes, text: Text) -> Text:
    """Undo `quoted`. A cell that is not wrapped in the quote stays as it is."""
    is_quoted = matches_wildcards(text, quote + ANY_RUN + quote, False)
    is_quoted &= ~matches_wildcards(text, ANY_RUN + b"\\" + quote, False)
    inner = cut(text, is_quoted.astype(np.int64), character_counts(text) - 1)
    return choose_cells(is_quoted, Lists.split(inner, b"\\" + quote).joined(quote), text)


def decode(text: Text, table: bytes) -> Text:
    """Look each cell up in a table that is written as k1,v1,k2,v2.

    An odd last item is the default. Without one, a cell that is no key stays as it is.
    """
    items = trim(Lists.split(Text.of([table])).items)
    fail_where(np.full(text.size, items.size < 2), lambda _: f"'{excerpt(table)}' does not hold a key and a value")
    backward = np.arange(items.size // 2)[::-1]  # so that the last of equal keys counts
    keys = KeyTable()
    values = items.take(2 * backward[first_rows(keys.add(items.take(2 * backward)))] + 1)
    found = keys.find(text)
    others = Text.constant(items[items.size - 1], text.size) if items.size % 2 else text
    return choose_cells(found >= 0, values.take(np.maximum(found, 0)), others)


def _quoting(name: str, quote: bytes) -> list[Function]:
    wrap, unwrap = f"{name}QUOTE", f"{name}UNQUOTE"
    meaning = f"Wrapped in {quote.decode()}, with a backslash before each such quote inside."
    return [
        Function(f"{wrap}(s)", meaning, f"{wrap.lower()}(rsID)", {"text -> text": partial(quoted, quote)}),
        Function(
            f"{unwrap}(s)",
            f"Undoes {wrap}; other text stays as it is.",
            f"{unwrap.lower()}({wrap.lower()}(rsID))",
            {"text -> text": partial(unquoted, quote)},
        ),
    ]


def _refuse_negative(counts: Ints) -> None:
    fail_where(counts < 0, lambda row: f"The number of characters is negative: {counts[row]}")


FUNCTIONS = [
    Function("LEN(s)", "The number of characters.", "len(rsID)", {"text -> int": character_counts}),
    Function("UPPER(s)", "In upper case.", "upper(rsID)", {"text -> text": partial(in_case, upper=True)}),
    Function("LOWER(s)", "In lower case.", "lower(Ref)", {"text -> text": partial(in_case, upper=False)}),
    Function("LEFT(s,n)", "The first n characters, or all.", "left(rsID,4)", {"text, int -> text": left}),
    Function("RIGHT(s,n)", "The last n characters, or all.", "right(rsID,4)", {"text, int -> text": right}),
    Function(
        "SUBSTR(s,i,j)",
        "The characters from i up to, but not including, j. An error if i is outside the text.",
        "substr(rsID,2,5)",
        {"text, int, int -> text": substring},
    ),
    Function(
        "MID(s,i,n)",
        "n characters from i on.",
        "mid(rsID,2,3)",
        {"text, int, int -> text": lambda text, starts, counts: substring(text, starts, operate("+", starts, counts))},
    ),
    Function("POSOF(s,t)", "Where t first occurs in s, or -1.", "posof(rsID,'1')", {"text, text -> int": find}),
    Function("CHAR(s,i)", "The code of the character at i.", "char(rsID,0)", {"text, int -> int": character_code}),
    Function(
        "MATCHLEN(s,t)",
        "The length of the common prefix.",
        "matchlen(rsID,'rs99')",
        {"text, text -> int": lambda left, right: mismatches(left, right)[0]},
    ),
    Function("REVERSE(s)", "The characters in reverse.", "reverse(rsID)", {"text -> text": reverse}),
    Function("TRIM(s)", "Without spaces and control characters at the ends.", "trim(' '+rsID)", {"text -> text": trim}),
    Function(
        "REPLACE(s,old,new)",
        "With every occurrence of a text replaced. An empty one occurs between all characters, and at both ends.",
        "replace(rsID,'rs','dbSNP:')",
        {"text, text, text -> text": replace},
    ),
    Function(
        "STR2LIST(s,n[,sep])",
        "Cut into pieces of n characters, joined by sep or a comma.",
        "str2list(rsID,2)",
        {"text, int -> text": in_pieces, "text, int, text -> text": in_pieces},
    ),
    Function(
        "BRACKETS(s)", "In round brackets.", "brackets(rsID)", {"text -> text": lambda s: concat_cells(b"(", s, b")")}
    ),
    Function(
        "UNBRACKET(s)",
        "Without a leading ( and a trailing ), if it has two characters or more.",
        "unbracket('('+rsID+')')",
        {"text -> text": without_brackets},
    ),
    *_quoting("S", b"'"),
    *_quoting("D", b'"'),
    Function(
        "DECODE(s,'k1,v1,k2,v2[,default]')",
        "The value for the key s; else the default; else s.",
        "decode(Ref,'A,purine,G,purine,other')",
        {"text, setting -> text": decode},
    ),
]
