"""Functions that decide which of their arguments are evaluated."""

from __future__ import annotations

from functools import partial

import numpy as np

from gorpy.data.arrays import Bools, Ints, rows_where
from gorpy.expressions.declaration import Function
from gorpy.expressions.rows import Evaluator, Failure, RowSelection, Values, combine
from gorpy.kernels.text.cells import Text
from gorpy.kernels.text.strings import find


def short_circuit(decisive: bool, rows: RowSelection, first: Evaluator, *others: Evaluator) -> Bools:
    """Evaluate AND or OR, running each condition only on the rows that the earlier ones left undecided.

    `decisive` is the result that decides a row: False for AND, and True for OR.
    """
    result: Bools = first(rows)
    for condition in others:
        undecided = rows_where(~result if decisive else result)
        if not len(undecided):
            break
        result[undecided] = condition(rows.narrow(undecided))
    return result


def choose(rows: RowSelection, condition: Bools, if_true: Evaluator, if_false: Evaluator) -> Values:
    """Evaluate IF, running each branch only on the rows that take it."""
    branches = (rows_where(condition), if_true), (rows_where(~condition), if_false)
    pieces = [(chosen, branch(rows.narrow(chosen))) for chosen, branch in branches if len(chosen)]
    return pieces[0][1] if len(pieces) == 1 else combine(rows.size, pieces)


def catch(rows: RowSelection, attempt: Evaluator, fallback: Evaluator) -> Text:
    """Evaluate CATCH: return `attempt` as text, and `fallback` for the rows on which `attempt` fails."""
    pieces: list[tuple[Ints, Values]] = []
    left = np.arange(rows.size)
    while len(left):
        try:
            values = attempt(rows.narrow(left))
        except Failure as failure:
            failed = rows.among_these(failure.rows)
            pieces.append((failed, _with_messages(fallback(rows.narrow(failed)), failure)))
            left = np.setdiff1d(left, failed, assume_unique=True)
        else:
            pieces.append((left, values if isinstance(values, Text) else values.text()))
            break
    result: Text = combine(rows.size, pieces)
    return result


def _with_messages(text: Text, failure: Failure) -> Text:
    if (find(text, Text.constant(b"#{e}", text.size)) < 0).all():
        return text
    messages = (failure.problem(row).replace("\t", " ").encode() for row in failure.rows.tolist())
    return Text.of([cell.replace(b"#{e}", message) for cell, message in zip(text.values(), messages, strict=True)])


FUNCTIONS = [
    Function(
        "a AND b",
        "Both are true. b is evaluated only where a is true.",
        "if(Pos > 1000 and Ref = 'A', 1, 0)",
        {"rows, lazy cond... -> cond": partial(short_circuit, False)},
        spelling="AND",
    ),
    Function(
        "a OR b",
        "Either is true. b is evaluated only where a is false.",
        "if(Ref = 'A' or Ref = 'T', 1, 0)",
        {"rows, lazy cond... -> cond": partial(short_circuit, True)},
        spelling="OR",
    ),
    Function("NOT(c)", "The condition is false.", "if(not(Ref = 'A'), 1, 0)", {"cond -> cond": np.logical_not}),
    Function(
        "IF(c,a,b)",
        "a where the condition is true, and else b. Only the branch taken is evaluated.",
        "if(len(Ref) = len(Alt), 'snv', 'indel')",
        {f"rows, cond, lazy {form}, lazy {form} -> {form}": choose for form in ("int", "dbl", "text")},
        copies=True,
    ),
    Function(
        "CATCH(a,s)",
        "a, or s where evaluating a fails. A numeric a is read as a double. #{e} in s becomes the error's message.",
        "catch(float(rsID), 'no number')",
        {"rows, lazy dbl, lazy text -> text": catch, "rows, lazy text, lazy text -> text": catch},
        copies=True,
    ),
]
