"""Say what a plan is: to the user in -explain, and to the cache as a key."""

from __future__ import annotations

from collections.abc import Mapping

from gorpy.execution.stream import Pace
from gorpy.language.parameters import parameters_in, texts_of
from gorpy.language.scanning import nested_query, with_single_spaces
from gorpy.language.statements import with_relations
from gorpy.language.syntax import branch_of
from gorpy.plan.contract import EFFECTS, Effect, Scope
from gorpy.plan.nodes import Node, Plan

SCOPES = {Scope.CHROMOSOME: "needs whole chromosomes", Scope.EVERYTHING: "needs all of its input"}
PACES = {Pace.IN_TURN: "runs in one thread", Pace.ROW_BY_ROW: "runs row by row"}


def notes_on(node: Node, has_input: bool) -> list[str]:
    """List what is worth telling of a node's contract, and of what the rewrites have made of it."""
    contract = node.contract
    notes = [SCOPES.get(contract.scope) if has_input else None, PACES.get(contract.pace)]
    if contract.effect in EFFECTS:
        notes.append(contract.effect.value)
    if node.rows_wanted is not None and contract.scope is Scope.EVERYTHING:
        notes.append(f"only its first {node.rows_wanted} rows are wanted (push_limits)")
    if contract.needs_order and not node.checks_order:
        notes.append("its input is known to be in order (drop_order_checks)")
    return [note for note in notes if note]


def canonical_form(plan: Plan, relations: Mapping[str, str]) -> list[object]:
    """Return a value that is equal for two plans only if they are the same query.

    Spacing and the names of CREATEs make no difference: `relations` gives the path that stands for each of those.
    """
    paths = {name: f"[{path}]" for name, path in relations.items()}
    return [
        (with_single_spaces(with_relations(node.span, paths).text), sorted(parameters_in(node.span).items()))
        for node in plan.walk()
    ]


def compares_unicode(plan: Plan) -> bool:
    """Say whether a plan holds a value beyond ASCII, which no cell in another encoding than UTF-8 would equal.

    The names of files are no such values.
    """
    for node in plan.walk():
        if node.contract.effect is not Effect.WRITES:
            tables = set(node.tables)
            for word in [*node.words.arguments, *(use for uses in node.words.options.values() for use in uses)]:
                is_value = word not in tables and not nested_query(word) and not branch_of(word)
                if is_value and not all(text.isascii() for text in (word.text, *texts_of(word))):
                    return True
    return False
