"""Parsing and printing of dates in Java's formats, a field at a time for all rows.

Times are milliseconds since 1970.
"""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gorpy.data.arrays import Bools, Ints, rows_where
from gorpy.data.cells import choose_cells, concat_cells
from gorpy.errors import ParsingError, excerpt
from gorpy.expressions.rows import fail_where
from gorpy.kernels.numbers.formatting import print_in_base
from gorpy.kernels.relational.keys import KeyTable
from gorpy.kernels.text.cells import Text
from gorpy.kernels.text.characters import scan_digits, scan_words

SECOND, MINUTE, HOUR, DAY = 1000, 60_000, 3_600_000, 86_400_000
UNSTEADY = 1 << 40
MAX_YEARS = 999_999
MONTHS = b"January February March April May June July August September October November December".split()
WEEKDAYS = b"Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
LETTERS = "yMdDEuHhamsSZXz"
TIME_LETTERS = "HhamsSZXz"
STRICT_RANGES = {"M": (1, 12), "d": (1, 31), "D": (1, 366), "H": (0, 23), "h": (1, 12), "m": (0, 59), "s": (0, 59)}


class DateField(NamedTuple):
    """A run of one letter in a date format, such as yyyy or MMM."""

    letter: str
    width: int

    @property
    def names(self) -> list[bytes] | None:
        """The words that stand for the field's values, such as the months' names; None if it has no such words."""
        names = {"M": MONTHS if self.width > 2 else None, "E": WEEKDAYS, "a": [b"AM", b"PM"]}.get(self.letter)
        return [name[:3] for name in names] if names and self.width < 4 else names

    @property
    def is_number(self) -> bool:
        """True if the field is written in digits, and not as a name or a time zone."""
        return not self.names and self.letter not in "ZXz"


class Dates(NamedTuple):
    """A column of dates in the Gregorian calendar, as years, months and days of the month."""

    years: Ints
    months: Ints  # from 1
    days: Ints  # from 1

    @staticmethod
    def of(days: Ints) -> Dates:
        """Convert days since 1970 to dates. The arithmetic counts years from March, which puts the leap day last."""
        centuries, day = np.divmod(4 * days + 2877875, 146097)
        years, day = np.divmod(day | 3, 1461)
        months, day = np.divmod(5 * (day >> 2) + 2, 153)
        is_next = months >= 10
        return Dates(100 * centuries + years + is_next, months + 3 - 12 * is_next, day // 5 + 1)

    def since_1970(self) -> Ints:
        """Return the days since 1970. Months and days that are too large carry over."""
        years, months = np.divmod(12 * self.years + self.months - 3, 12)
        leaps = years // 4 - years // 100 + years // 400
        result: Ints = 365 * years + leaps + (153 * months + 2) // 5 + self.days - 719469
        return result

    def clipped(self) -> Ints:
        """Return the days since 1970, taking a day that its month lacks as the month's last."""
        last = Dates(self.years, self.months + 1, self.days * 0).since_1970()
        return np.minimum(self.since_1970(), last)

    def day_of_year(self) -> Ints:
        """Return each date's day of the year, where 1 January is 1."""
        return self.since_1970() - Dates(self.years, self.months * 0 + 1, self.days * 0).since_1970()


def weekday(days: Ints) -> Ints:
    """Return the day of the week for days since 1970. Monday is 1."""
    return (days + 3) % 7 + 1


class DateFormat:
    """A date format in Java's letters, which parses and prints whole columns.

    A strict format must match the whole text, with each field in its width. A lenient one lets numbers carry over.
    """

    def __init__(self, source: bytes, strict: bool) -> None:
        self._source, self._strict = excerpt(source), strict
        self._parts: list[DateField | bytes] = []
        for found in re.finditer(rb"''|'((?:[^']|'')*)'|([a-zA-Z])\2*|[^a-zA-Z']+|'", source):
            letter = (found[2] or b"").decode()
            if found[0] == b"'" or letter not in LETTERS or (letter and len(found[0]) > 18):
                cure = f"Its letters are {' '.join(LETTERS)}. Put other text in single quotes."
                raise ParsingError(f"Cannot use {excerpt(found[0])} in the date format {self._source}.", cure)
            letter = "y" if strict and letter == "u" else letter
            self._parts.append(
                DateField(letter, len(found[0])) if letter else (found[1] or found[0]).replace(b"''", b"'")
            )
        self._letters = {part.letter for part in self._parts if isinstance(part, DateField)}
        self.has_zone = not self._letters.isdisjoint("ZXz")

    def read_days(self, text: Text) -> Ints:
        """Parse dates strictly, and return the days since 1970. Rows that do not match the format fail."""
        cursors, fields = self._scan(text)
        bad = (cursors != text.lengths()) | ("y" not in fields or not ("D" in fields or {"M", "d"} <= fields.keys()))
        for letter, (lowest, highest) in STRICT_RANGES.items():
            if letter in fields:
                bad |= (fields[letter] < lowest) | (fields[letter] > highest)
        dates = self._dates(fields, text.size)
        days = dates.clipped() if "d" in fields else dates.since_1970()
        if "D" in fields:
            bad |= Dates.of(days).day_of_year() != fields["D"]
        if "E" in fields:
            bad |= weekday(days) != fields["E"]
        self._refuse(text, bad | (dates.years > MAX_YEARS))
        return days

    def read_time(self, text: Text) -> Ints:
        """Parse times leniently, and return the milliseconds since 1970. A time without a zone is taken to be UTC."""
        cursors, fields = self._scan(text)
        dates = self._dates(fields, text.size)
        self._refuse(text, (cursors < 0) | (dates.years > MAX_YEARS) | (dates.months > 12 * MAX_YEARS))
        fields = dict.fromkeys("hamsSZ", cursors * 0) | fields
        in_half = np.where(fields["h"] == 12, 0, fields["h"]) + 12 * (fields["a"] == 2)
        clock: Ints = fields.get("H", in_half) * HOUR + fields["m"] * MINUTE + fields["s"] * SECOND + fields["S"]
        return dates.since_1970() * DAY + clock - fields["Z"]

    def _refuse(self, text: Text, bad: Bools) -> None:
        fail_where(bad, lambda row: f"'{excerpt(text[row])}' is not a date in the format {self._source}")

    def _dates(self, fields: dict[str, Ints], size: int) -> Dates:
        ones = np.ones(size, np.int64)
        by_year = "D" in fields and "d" not in fields
        months, days = (ones, fields["D"]) if by_year else (fields.get("M", ones), fields.get("d", ones))
        years = fields.get("y", 1970 * ones)
        if "short" in fields and self._strict:
            years = years + 2000 * fields["short"]
        elif "short" in fields:  # from 80 years ago to 20 ahead
            now = time.localtime()
            first = now.tm_year - 80
            full = first + (years - first) % 100
            full += 100 * ((full == first) & (32 * months + days <= 32 * now.tm_mon + now.tm_mday))
            years = np.where(fields["short"], full, years)
        return Dates(years, months, days)

    def _scan(self, text: Text) -> tuple[Ints, dict[str, Ints]]:
        cursors = np.zeros(text.size, np.int64)
        fields = {}
        for part, after in pairwise([*self._parts, b""]):
            if isinstance(part, bytes):
                scan_words(text, cursors, Text.of([part]))
                continue
            if not self._strict:
                scan_words(text, cursors, Text.of([b"   ", b"  ", b" ", b""]))
            if names := part.names:
                either_length = [*(part._replace(width=4).names or ()), *(part._replace(width=3).names or ())]
                found = scan_words(text, cursors, Text.of(names if self._strict else either_length), not self._strict)
                fields[part.letter] = found % len(names) + 1
            elif part.is_number:
                before = cursors.copy()
                fields[part.letter] = scan_digits(text, cursors, *self._widths(part, after))
                if part.letter == "y" and (part.width == 2 or (part.width == 1 and not self._strict)):
                    fields["short"] = cursors - before == 2
            else:
                fields["Z"] = _scan_zone(text, cursors)
        return cursors, fields

    def _widths(self, field: DateField, after: DateField | bytes) -> tuple[int, int]:
        touches = isinstance(after, DateField) and after.is_number
        if not self._strict:
            return 1, field.width if touches else 9
        return field.width, field.width if touches or (field.width > 1 and field.letter != "D") else 9

    def printed(self, times: Ints) -> Text:
        """Format times as text. A lenient format prints local time, and a strict one can print only dates."""
        is_far = (times > MAX_YEARS * 365 * DAY) | (times < -1969 * 365 * DAY)
        fail_where(is_far, lambda row: f"The date lies outside the years 1 to {MAX_YEARS}")
        if self._strict and not self._letters.isdisjoint(TIME_LETTERS):
            fail_where(~is_far, lambda row: f"The result has no time of day to print as {self._source}")
        offsets, is_summer = (times * 0, times * 0) if self._strict else local_zone(times)
        days, clock = np.divmod(times + offsets, DAY)
        dates = Dates.of(days)
        numbers: dict[str, Callable[[], Ints]] = {
            "y": lambda: dates.years,
            "M": lambda: dates.months,
            "d": lambda: dates.days,
            "D": dates.day_of_year,
            "E": lambda: weekday(days),
            "u": lambda: weekday(days),
            "H": lambda: clock // HOUR,
            "h": lambda: (clock // HOUR + 11) % 12 + 1,
            "a": lambda: clock // (12 * HOUR) + 1,
            "m": lambda: clock // MINUTE % 60,
            "s": lambda: clock // SECOND % 60,
            "S": lambda: clock % SECOND,
        }

        def piece(field: DateField) -> Text:
            if field.letter == "z":
                return Text.of([name.encode() for name in time.tzname]).take(is_summer)
            if field.letter in "ZX":
                return _printed_zone(field, offsets)
            values = numbers[field.letter]()
            if names := field.names:
                return Text.of(names).take(values - 1)
            return _digits(values % 100 if field == ("y", 2) else values, field.width)

        nothing = Text.constant(b"", len(times))
        return concat_cells(nothing, *(part if isinstance(part, bytes) else piece(part) for part in self._parts))


date_format = lru_cache(64)(DateFormat)


def _digits(values: Ints, width: int) -> Text:
    if 0 <= values.min() <= (greatest := values.max()) < len(values):  # each is printed once
        return print_in_base(np.arange(greatest + 1), b"0123456789", width).take(values)
    return print_in_base(values, b"0123456789", width)


def _scan_zone(text: Text, cursors: Ints) -> Ints:
    is_named = scan_words(text, cursors, Text.of([b"UTC", b"GMT", b"Z", b""])) < 3
    ahead = cursors.copy()
    signs = 1 - 2 * scan_words(text, ahead, Text.of([b"+", b"-"]))
    hours = scan_digits(text, ahead, 1, 2)
    scan_words(text, ahead, Text.of([b":", b""]))
    minutes = scan_digits(text, ahead, 0, 2)
    is_bare = is_named & (ahead < 0)
    cursors[:] = np.where(is_bare, cursors, ahead)
    return np.where(is_bare, 0, signs * (hours * HOUR + minutes * MINUTE))


def _printed_zone(field: DateField, offsets: Ints) -> Text:
    hours, minutes = np.divmod(np.abs(offsets) // MINUTE, 60)
    pieces: list[Text | bytes] = [Text.of([b"+", b"-"]).take((offsets < 0).astype(np.int64)), _digits(hours, 2)]
    if field != ("X", 1):
        pieces += [b":" if field == ("X", 3) else b"", _digits(minutes, 2)]
    return choose_cells(
        (offsets == 0) & (field.letter == "X"), Text.constant(b"Z", len(offsets)), concat_cells(*pieces)
    )


def local_zone(times: Ints) -> tuple[Ints, Ints]:
    """Return the local zone's offset in milliseconds at each time, and 1 where that is summer time."""
    states = _zone_states(times // SECOND, 20)
    return (states >> 1) * SECOND, states & 1


def _zone_states(seconds: Ints, shift: int) -> Ints:
    """Return twice the local zone's offset in seconds at each time, plus 1 in summer time.

    The C library is asked about both ends of stretches of 2**shift seconds, at first twelve days, and more closely only
    where the two answers differ.
    """
    stretches = KeyTable()
    picks = stretches.add(Text.constant(b"", len(seconds)), seconds >> shift)
    states = np.array([_steady_state(stretch, shift, time.tzname) for stretch in stretches.tags().tolist()])
    result: Ints = states[picks]
    if len(unsure := rows_where(result == UNSTEADY)):
        result[unsure] = _zone_states(seconds[unsure], shift - 10)
    return result


@lru_cache(1 << 16)
def _steady_state(stretch: int, shift: int, zone: object) -> int:
    first, last = time.localtime(stretch << shift), time.localtime((stretch + 1 << shift) - 1)
    is_steady = (first.tm_gmtoff, first.tm_isdst) == (last.tm_gmtoff, last.tm_isdst)
    return 2 * first.tm_gmtoff + (first.tm_isdst > 0) if is_steady else UNSTEADY


def from_local(clocks: Ints) -> Ints:
    """Convert local clock times to UTC. A time that clocks show twice, or skip, is read as standard time."""
    later = local_zone(clocks + DAY)[0]
    unsure = rows_where(local_zone(clocks - later)[0] != later)
    if len(unsure):
        later[unsure] = local_zone(clocks[unsure] - DAY)[0]
    return clocks - later
