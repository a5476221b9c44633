"""The traits of the few functions that do more than work a value out from a row, for the planner.

These are listed apart from the functions' declarations, so that planning a query loads none of those.
"""

from __future__ import annotations

from typing import NamedTuple

from gorpy.execution.stream import Pace


class Traits(NamedTuple):
    """The ways in which a call of a function bears on the step that holds it."""

    pace: Pace = Pace.FREE
    has_memory: bool = False  # its value depends on the rows that came before
    runs_program: bool = False
    runs_query: bool = False
    quotes_expression: bool = False  # one of its arguments is an expression in quotes


TRAITS = {
    "ONCE": Traits(Pace.IN_TURN, has_memory=True),
    "IOOA": Traits(Pace.IN_TURN, has_memory=True),
    "SLEEP": Traits(Pace.ROW_BY_ROW),
    "EVAL": Traits(Pace.ROW_BY_ROW, runs_query=True),
    "SYSTEM": Traits(Pace.ROW_BY_ROW, runs_program=True),
    **dict.fromkeys(
        ["LISTMAP", "LISTFILTER", "LISTZIPFILTER", "FSVMAP", "COLS2LISTMAP"], Traits(quotes_expression=True)
    ),
}


def traits_of(function: str) -> Traits:
    """Return the traits of the function with this name, in any case. Most functions have none."""
    return TRAITS.get(function.upper(), Traits())
