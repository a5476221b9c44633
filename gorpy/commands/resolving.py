"""Complete a plan with what cannot be known without running something: GETVALUE's cells, and a report's steps."""

from __future__ import annotations

import re
from collections.abc import Iterator

from gorpy.commands.call import Call
from gorpy.commands.context import QueryContext
from gorpy.commands.registry import command_of
from gorpy.errors import GorError, ParsingError, Span
from gorpy.language.placeholders import escaped
from gorpy.language.scanning import cut
from gorpy.language.syntax import getvalue_of
from gorpy.plan.contract import ROW_WISE
from gorpy.plan.nodes import Node, Plan
from gorpy.plan.permissions import check_filling

MAX_EXPANSIONS = 20  # of reports within reports


def resolved(context: QueryContext, plan: Plan, has_input: bool) -> Plan:
    """Return a plan whose own nodes are all known. Its nested queries are resolved when they are bound."""
    return Plan(tuple(_resolved_nodes(context, plan, has_input, 0)))


def _resolved_nodes(context: QueryContext, plan: Plan, has_input: bool, depth: int) -> Iterator[Node]:
    for at, planned in enumerate(plan.nodes):
        node = _with_values(context, planned, has_input or at > 0) if planned.has_getvalue else planned
        expand = None if node.error else command_of(node).expands_to
        if expand is None:
            yield node
            continue
        try:
            if depth == MAX_EXPANSIONS:
                raise ParsingError(f"Reports are nested more than {MAX_EXPANSIONS} deep.", "Does one call itself?")
            steps = context.planner.plan(expand(Call(context, node)), has_input=True)
        except GorError as error:
            raise error.within(node.label, node.span) from error.__cause__
        yield node._replace(contract=ROW_WISE, checks_order=False)
        yield from _resolved_nodes(context, steps, True, depth + 1)


def _with_values(context: QueryContext, node: Node, has_input: bool) -> Node:
    """Plan a step again, with each word getvalue(query,n) replaced by that cell of the query's first row."""
    words = [
        _first_cell(context, word, *found) if (found := getvalue_of(word)) else word.text
        for word in cut(node.span, " ")
    ]
    filled = context.planner.plan(node.span.with_text(" ".join(words)), has_input)
    if len(filled.nodes) != 1:
        raise ParsingError("With the value of GETVALUE put in, this is no longer one step.", "", node.span)
    (new,) = filled.nodes
    # What is nested in the step is the same as before, but for the queries that have just been run.
    check_filling(context.planner, Plan((node._replace(inner=()),)), Plan((new._replace(inner=()),)))
    takes_steps = new.command is not None and new.command.takes_steps
    if takes_steps and new.command is not node.command:  # the later steps have been planned as this pipe's own
        raise ParsingError(f"GETVALUE cannot stand for the word {new.name}.", "Write it in the query.", node.span)
    return new._replace(number=node.number, inner=(*new.inner[:-1], node.inner[-1]) if takes_steps else new.inner)


def _first_cell(context: QueryContext, word: Span, query: Span, number: int) -> str:
    stream = context.query(query)
    hidden = [] if stream.schema.genomic else [stream.schema.info.hidden_chromosome, b"0"]
    if not 1 <= number <= len(hidden) + len(stream.schema):
        raise ParsingError(f"The query of GETVALUE has no column {number}.", "In NOR, the first one is number 3.", word)
    batch = next(stream.batches(), None)
    if batch is None:
        return ""
    cell = hidden[number - 1] if number <= len(hidden) else batch.slice(0, 1).text(number - 1 - len(hidden))[0]
    text = cell.decode(errors="surrogateescape")
    # A cell is data: it may not bring a nested query, or anything else that runs, into the step.
    if re.search(r"""[(){}'"|;]""", text):
        return "'" + escaped(text, "'") + "'"
    return text
