"""Fill in the placeholders of a query with values from the data."""

from __future__ import annotations

from collections.abc import Callable

from gorpy.commands.call import Call
from gorpy.errors import Span
from gorpy.plan.permissions import check_filling

# Puts one part's values in for the placeholders of a text.
Fill = Callable[[str], str]


def filled(call: Call, template: Span, fill: Fill, has_input: bool = False) -> Span:
    """Fill in a query's placeholders, unless the values would add an effect to its plan or redirect a write."""
    query, planner = template.with_text(fill(template.text)), call.context.planner
    if query.text == template.text:
        return template
    check_filling(planner, planner.plan(template, has_input), planner.plan(query, has_input))
    return query
