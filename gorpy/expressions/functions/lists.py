"""Functions on lists: text with a separator, by default a comma. Positions count from 1."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import chain, islice

import numpy as np

from gorpy.data.arrays import Doubles, Ints, bounds_of, changes_in, indices_within, rows_where, sort_words
from gorpy.data.cells import choose_cells, concat_cells, filled
from gorpy.data.lists import Lists
from gorpy.data.numbers import as_doubles, not_a_number
from gorpy.data.parts import print_numbers
from gorpy.data.true_values import TrueValues, remainders
from gorpy.errors import excerpt
from gorpy.expressions.by_value import distinct_values
from gorpy.expressions.copies import Copied
from gorpy.expressions.declaration import Bodies, Function
from gorpy.expressions.functions.conversion import NUMBER_TEXT
from gorpy.expressions.rows import Values, fail_where
from gorpy.expressions.splitting import (
    by_mark_or_pattern,
    by_pattern,
    split_dropping_last_empty,
    split_dropping_trailing_empty,
)
from gorpy.kernels.numbers.exactness import value_keys
from gorpy.kernels.numbers.moments import plain_where_accurate
from gorpy.kernels.text.building import join_groups, side_by_side, stack
from gorpy.kernels.text.cells import Text
from gorpy.kernels.text.strings import character_counts, equal, extreme_rows
from gorpy.kernels.text.substrings import trim
from gorpy.operators.aggregate.moments import Moments

MAX_CHOSEN = 1_000_000  # items in one result of LISTCOMB


def size(text: Text, separator: bytes = b",") -> Ints:
    """Count the items of each list. The empty text has none."""
    return by_mark_or_pattern(text, separator).counts * (text.lengths() > 0)


def nth(text: Text, positions: Ints | int, separator: Text | bytes = b",") -> Text:
    """Return the item at each row's position, counted from 1, or an empty cell if there is none."""
    max_position = int(np.max(positions, initial=0))
    return Lists.split(text, separator, min(max_position, 1 << 60) + 1).at(positions - 1)


def last(text: Text, separator: bytes = b",") -> Text:
    """Return what follows each list's last separator, or the whole cell if it has none."""
    lists = by_mark_or_pattern(text, separator)
    return lists.items.take(lists.bounds[1:] - 1)


def tail(text: Text, separator: bytes = b",") -> Text:
    """Return what follows each list's first separator, or an empty cell if it has none."""
    return by_mark_or_pattern(text, separator, 2).at(1)


def index(text: Text, wanted: Text, separator: bytes = b",") -> Ints:
    """Return the position, counted from 1, of each list's first item that equals the wanted one; or -1."""
    lists = by_mark_or_pattern(text, separator)
    hits = np.append(rows_where(equal(lists.items, wanted.take(lists.owners))), lists.items.size)
    firsts = hits[hits.searchsorted(lists.bounds[:-1])]
    return np.where(firsts < lists.bounds[1:], firsts - lists.bounds[:-1] + 1, -1)


def add(text: Text, item: Text, separator: Text | bytes = b",") -> Text:
    """Append an item to each list. An empty list gets no separator."""
    return choose_cells(text.lengths() > 0, concat_cells(text, separator, item), item)


def in_reverse(text: Text, separator: bytes = b",") -> Text:
    """Reverse the order of each list's items."""
    return by_pattern(text, separator).reversed().joined(separator)


def counted(text: Text, separator: bytes = b",") -> Text:
    """List each distinct item with its count, as item;count, in text order."""
    lists = by_pattern(text, separator)
    numbers = lists.numbered()
    distinct = lists.distinct(numbers)
    labelled = distinct.holding(concat_cells(distinct.items, b";", print_numbers(np.bincount(numbers))))
    return labelled.sorted(distinct.items).joined(separator)


def trimmed(text: Text) -> Text:
    """Trim the blanks from both ends of every item."""
    lists = split_dropping_trailing_empty(text)
    return lists.holding(trim(lists.items)).joined()


def extreme(greatest: bool, text: Text) -> Text:
    """Return each list's greatest or least item in text order. A list without items fails its row."""
    lists = _not_empty(text)
    return lists.items.take(extreme_rows(lists.items, lists.owners, text.size, greatest))


def sorted_as_text(descending: bool, text: Text) -> Text:
    """Sort each list's items in text order."""
    lists = split_dropping_trailing_empty(text)
    return lists.sorted(lists.items, descending=descending).joined()


def sorted_as_numbers(descending: bool, text: Text) -> Text:
    """Sort each list's items by their exact values, leaving them as they were written."""
    lists = split_dropping_trailing_empty(text)
    return lists.sorted(*TrueValues.of(lists.items, numbers_in(lists)).sort_columns(), descending=descending).joined()


def numbers_in(lists: Lists) -> Doubles:
    """Parse all the items as doubles. A list with an item that is not a number fails its row."""
    reading = as_doubles(lists.items)
    if reading.seen & ~NUMBER_TEXT:
        is_bad = reading.kinds & NUMBER_TEXT == 0
        bad = lists.filter(is_bad)
        fail_where(bad.counts, lambda row: "In the list, " + not_a_number(bad.items[bad.bounds[row]]))
    return reading.values


def extreme_number(greatest: bool, text: Text) -> Copied:
    """Return each list's greatest or least number. NaN counts only if it is the first item."""
    lists = _not_empty(text)
    values, starts = numbers_in(lists), lists.bounds[:-1]
    extremes = np.where(np.isnan(values[starts]), np.nan, (np.fmax if greatest else np.fmin).reduceat(values, starts))
    if TrueValues.of(lists.items, values).keys is None:
        return Copied(extremes)
    ties = lists.filter(values == extremes[lists.owners])
    best = extreme_rows(value_keys(ties.items), ties.owners, text.size, greatest)
    found = rows_where(best >= 0)
    return Copied.of(filled(text.size, found, ties.items.take(best[found]), b"NaN"), extremes).inexact()


def statistic(name: str, text: Text) -> Doubles:
    """Return each list's sum, mean or sample standard deviation, as `name` is SUM, AVG or STD."""
    lists = _not_empty(text)
    values, owners, counts = numbers_in(lists), lists.owners, lists.counts

    def sums(terms: Doubles) -> Doubles:
        return np.bincount(owners, terms, text.size).astype(np.float64, copy=False)

    if name != "STD":
        return sums(values) / (counts if name == "AVG" else 1)
    deviations = values - (sums(values) / counts)[owners]
    result = np.sqrt(sums(deviations * deviations) / (counts - 1))
    # Two passes are right unless the spread is lost in the mean's last digits, or its square is out of range.
    if not ((result > 1e-4 * np.abs(values[lists.bounds[:-1]])) & (result > 1e-100) & (result < 1e100)).all():
        moments = Moments()
        moments.add(owners, values, remainders(lists.items, values), text.size)
        result = plain_where_accurate(result, moments.deviations(text.size, ddof=1))
    return np.where(counts > 1, result, 0)


def _not_empty(text: Text) -> Lists:
    lists = split_dropping_trailing_empty(text)
    fail_where(lists.counts == 0, lambda row: f"The list '{excerpt(text[row])}' has no items")
    return lists


def zipped(left: Text, right: Text, separator: Text | bytes = b",", glue: Text | bytes = b";") -> Text:
    """Pair the items of two lists, with `glue` within each pair, as far as the shorter list goes."""
    is_long = isinstance(separator, Text) and character_counts(separator) > 1
    firsts, seconds = (
        split_dropping_last_empty(left, separator, is_long),
        split_dropping_last_empty(right, separator, is_long),
    )
    counts = np.minimum(firsts.counts, seconds.counts) * ((left.lengths() > 0) & (right.lengths() > 0))
    firsts, seconds = firsts.first(counts), seconds.first(counts)
    between = glue.take(firsts.owners) if isinstance(glue, Text) else glue
    return firsts.holding(concat_cells(firsts.items, between, seconds.items)).joined(separator)


def combinations(text: Text, min_size: Ints, max_size: Ints | None = None) -> Text:
    """List the distinct combinations of each list's items, from the largest size down to the smallest.

    Which positions are chosen depends only on how often each item occurs, so that is worked out once for each shape.
    """
    lists = split_dropping_trailing_empty(text)
    max_size = np.minimum(min_size if max_size is None else max_size, lists.counts)
    fail_where(
        (min_size < 1) | (max_size < min_size), lambda row: f"Cannot choose {min_size[row]} from '{excerpt(text[row])}'"
    )
    numbers = lists.numbered()
    repeats = lists.distinct(numbers).holding(print_numbers(np.bincount(numbers))).joined(b"\t")
    shapes, picks = distinct_values(side_by_side([print_numbers(min_size), print_numbers(max_size), repeats]))
    plans = [_choices(*map(int, shape.split())) for shape in shapes]
    sizes = np.array([len(places) for places, _ in plans])
    fail_where(sizes[picks] > MAX_CHOSEN, lambda row: f"The choices would hold more than {MAX_CHOSEN} items")
    bounds = bounds_of(sizes[picks])
    if bounds[-1] > 2 * MAX_CHOSEN:  # so that the arrays below stay small
        halves = np.array_split(np.arange(text.size), 2)
        return stack([combinations(text.take(rows), min_size[rows], max_size[rows]) for rows in halves])
    steps = bounds_of(sizes)[picks].repeat(sizes[picks]) + indices_within(bounds)
    places, starts = (np.concatenate(arrays)[steps] for arrays in zip(*plans, strict=True))
    items = lists.sorted(sort_words(numbers)).items.take(lists.bounds[:-1].repeat(sizes[picks]) + places)
    choices = changes_in(starts.cumsum())
    return join_groups(join_groups(items, choices, b","), choices.searchsorted(bounds), b";")


@lru_cache(64)
def _choices(min_size: int, max_size: int, *repeats: int) -> tuple[Ints, Ints]:
    """Return the positions of the chosen items, one combination after another, and flags for those that start one."""
    ends = np.cumsum(repeats).repeat(repeats).tolist()

    def choose(count: int) -> Iterator[list[int]]:
        chosen = list(range(count))
        while True:
            yield chosen
            moved = next((at for at in reversed(range(count)) if ends[chosen[at]] + count - at <= len(ends)), None)
            if moved is None:
                return
            chosen = chosen[:moved] + list(range(ends[chosen[moved]], ends[chosen[moved]] + count - moved))

    choices = chain.from_iterable(map(choose, range(max_size, min_size - 1, -1)))
    marked = (2 * place + (at == 0) for choice in choices for at, place in enumerate(choice))
    codes = np.fromiter(islice(marked, MAX_CHOSEN + 1), np.int64)
    return codes >> 1, codes & 1


def with_separator(parameters: str, kind: str, result: str, body: Callable[..., Values]) -> Bodies:
    """Return the two signatures of a function whose last argument, a separator, may be left out."""
    return {f"{parameters} -> {result}": body, f"{parameters}, {kind} -> {result}": body}


def _of_list(
    name: str, meaning: str, body: Callable[[Text], Values], result: str = "text", copies: bool = False
) -> Function:
    return Function(
        f"{name}(l)", meaning, f"{name.lower()}('30,4,'+Pos+',4')", {f"text -> {result}": body}, copies=copies
    )


def _separated(name: str, meaning: str, kind: str, result: str, body: Callable[..., Values]) -> Function:
    example = f"{name.lower()}('30,4,'+Pos+',4')"
    return Function(f"{name}(l[,sep])", meaning, example, with_separator("text", kind, result, body))


PATTERN = " A longer sep is a regular expression."
FUNCTIONS = [
    _separated("LISTSIZE", "The number of items; 0 for the empty text." + PATTERN, "setting", "int", size),
    _separated("LISTFIRST", "The first item.", "text", "text", lambda text, *rest: nth(text, 1, *rest)),
    _separated("LISTSECOND", "The second item, or empty.", "text", "text", lambda text, *rest: nth(text, 2, *rest)),
    Function(
        "LISTNTH(l,n[,sep])",
        "Item n, or empty.",
        "listnth('30,4,'+Pos+',4',3)",
        with_separator("text, int", "text", "text", nth),
    ),
    _separated("LISTLAST", "What follows the last separator, or all of l." + PATTERN, "setting", "text", last),
    _separated("LISTTAIL", "What follows the first separator, or empty." + PATTERN, "setting", "text", tail),
    Function(
        "LISTINDEX(l,s[,sep])",
        "The position of the first item equal to s, or -1." + PATTERN,
        "listindex('A,C,G,T',Alt)",
        with_separator("text, text", "setting", "int", index),
    ),
    Function(
        "LISTADD(l,s[,sep])",
        "With s as one more item.",
        "listadd(Ref,Alt)",
        with_separator("text, text", "text", "text", add),
    ),
    _separated("LISTREVERSE", "The items in reverse." + PATTERN, "setting", "text", in_reverse),
    _separated("LISTCOUNT", "item;count for each distinct item, in text order." + PATTERN, "setting", "text", counted),
    _of_list(
        "LISTDIST",
        "The first occurrence of each item.",
        lambda text: split_dropping_trailing_empty(text).distinct().joined(),
    ),
    _of_list("LISTTRIM", "With each item trimmed.", trimmed),
    _of_list("LISTMIN", "The least item, as text.", partial(extreme, False)),
    _of_list("LISTMAX", "The greatest item, as text.", partial(extreme, True)),
    _of_list("LISTSORTASC", "In ascending text order.", partial(sorted_as_text, False)),
    _of_list("LISTSORTDESC", "In descending text order.", partial(sorted_as_text, True)),
    _of_list("LISTNUMSORTASC", "In ascending order of value.", partial(sorted_as_numbers, False)),
    _of_list("LISTNUMSORTDESC", "In descending order of value.", partial(sorted_as_numbers, True)),
    _of_list(
        "LISTNUMMIN",
        "The least number. NaN counts only if it is first.",
        partial(extreme_number, False),
        "dbl",
        copies=True,
    ),
    _of_list(
        "LISTNUMMAX",
        "The greatest number. NaN counts only if it is first.",
        partial(extreme_number, True),
        "dbl",
        copies=True,
    ),
    _of_list("LISTNUMSUM", "The sum.", partial(statistic, "SUM"), "dbl"),
    _of_list("LISTNUMAVG", "The mean.", partial(statistic, "AVG"), "dbl"),
    _of_list("LISTNUMSTD", "The standard deviation, dividing by n-1.", partial(statistic, "STD"), "dbl"),
    Function(
        "LISTZIP(l,m[,sep,glue])",
        "The items in pairs, as a;b, to the end of the shorter list.",
        "listzip(Ref+','+Alt,'30,4,7')",
        with_separator("text, text", "text, text", "text", zipped),
    ),
    Function(
        "LISTCOMB(l,k[,kmax])",
        "All different choices of kmax items, then of one fewer, down to k. A semicolon separates the choices.",
        "listcomb(Ref+','+Alt+',N',2)",
        {"text, int -> text": combinations, "text, int, int -> text": combinations},
    ),
]
