"""Functions on dates, which are text in a format of Java's letters."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial

import numpy as np

from gorpy.data.arrays import Ints
from gorpy.expressions.calendar import DAY, MAX_YEARS, Dates, date_format, from_local, weekday
from gorpy.expressions.declaration import Function
from gorpy.expressions.rows import RowSelection, fail_where
from gorpy.kernels.text.cells import Text

USUAL_FORMAT = b"yyyy-MM-dd HH:mm:ss"


def now(rows: RowSelection) -> Ints:
    """Return the current time for every row, in milliseconds since 1970."""
    rows.context.files.mark_unrepeatable()  # EPOCH of a given date does not vary, so it is not declared to
    return np.full(rows.size, time.time_ns() // 1_000_000)


def format_times(times: Ints, source: bytes = USUAL_FORMAT) -> Text:
    """Format milliseconds since 1970 as local time, in the date format `source`."""
    return date_format(source, False).printed(times)


def format_now(rows: RowSelection, source: bytes = USUAL_FORMAT) -> Text:
    """Format the current local time once, and repeat it for every row."""
    return Text.constant(format_times(now(rows)[:1], source)[0], rows.size)


def epoch(text: Text, source: bytes) -> Ints:
    """Parse dates in the format `source` as milliseconds since 1970. A format without a zone is read as local time."""
    layout = date_format(source, False)
    return layout.read_time(text) if layout.has_zone else from_local(layout.read_time(text))


def difference(days: int, source: bytes, earlier: Text, later: Text) -> Ints:
    """Count the whole periods of `days` days from the earlier date to the later, truncating toward zero."""
    layout = date_format(source, False)
    times = layout.read_time(later) - layout.read_time(earlier)
    result: Ints = np.sign(times) * (np.abs(times) // (days * DAY))
    return result


def add_periods(months: int, source: bytes, text: Text, counts: Ints) -> Text:
    """Add `counts` periods to dates, and print them in the same format. A period is `months` months, or a day if 0."""
    layout = date_format(source, True)
    days = layout.read_days(text)
    period_days = 31.0 * months if months else 1.0
    fail_where(np.abs(counts * period_days) > 365 * MAX_YEARS, lambda row: f"{counts[row]} is too far to move")
    if months:
        dates = Dates.of(days)
        days = dates._replace(months=dates.months + months * counts).clipped()
    return layout.printed((days if months else days + counts) * DAY)


def _difference(name: str, meaning: str, days: int) -> Function:
    example = f"{name.lower()}('yyyy-MM-dd','1980-01-20','2020-01-15')"
    return Function(
        f"{name}(format,from,to)", meaning, example, {"setting, text, text -> int": partial(difference, days)}
    )


def _moving(name: str, meaning: str, months: int) -> Function:
    example = f"{name.lower()}('yyyy-MM-dd','2020-01-31',mod(Pos,50))"
    return Function(
        f"{name}(format,date,n)", meaning, example, {"setting, text, int -> text": partial(add_periods, months)}
    )


def _part(name: str, meaning: str, of_days: Callable[[Ints], Ints]) -> Function:
    signatures = {"setting, text -> int": lambda source, text: of_days(date_format(source, True).read_days(text))}
    return Function(f"{name}(format,date)", meaning, f"{name.lower()}('d MMM yyyy','29 Feb 2020')", signatures)


NOW = {"rows -> text": format_now, "rows, setting -> text": format_now}
FUNCTIONS = [
    Function("DATE([format])", "The local time now, by default as yyyy-MM-dd HH:mm:ss.", "date()", NOW, varies=True),
    Function("CURRENTDATE([format])", "The same as DATE.", "currentdate('yyyy')", NOW, varies=True),
    Function(
        "EPOCH([date,format])",
        "Milliseconds since 1970 UTC: now, or at the date. A date without a zone is in local time.",
        "epoch('2020-02-29 +0100','yyyy-MM-dd Z')",
        {"rows -> int": now, "text, setting -> int": epoch},
        long=True,
    ),
    Function(
        "EDATE(i[,format])",
        "Such milliseconds as a date in local time.",
        "edate(1592222400000+Pos*1000,'MMMM yyyy')",
        {"int -> text": format_times, "int, setting -> text": format_times},
    ),
    _difference("DAYDIFF", "Whole days of 24 hours, cut toward zero.", 1),
    _difference("MONTHDIFF", "DAYDIFF divided by 30; not calendar months.", 30),
    _difference("YEARDIFF", "DAYDIFF divided by 365; not calendar years.", 365),
    _moving("ADDDAYS", "The date n days later, in the same format.", 0),
    _moving("ADDMONTHS", "The date n months later. A day that the month lacks becomes its last.", 1),
    _moving("ADDYEARS", "The date n years later.", 12),
    _part("YEAR", "The year.", lambda days: Dates.of(days).years),
    _part("MONTH", "The month, from 1.", lambda days: Dates.of(days).months),
    _part("DAYOFMONTH", "The day of the month.", lambda days: Dates.of(days).days),
    _part("DAYOFYEAR", "The day of the year, from 1.", lambda days: Dates.of(days).day_of_year()),
    _part("DAYOFWEEK", "The day of the week; Monday is 1.", weekday),
]
