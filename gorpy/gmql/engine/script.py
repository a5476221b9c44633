"""Compile a script into the datasets that it materializes."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from gorpy.errors import ParsingError, ResourceError, Span, suggestion
from gorpy.formats.gdm.schema import PARSERS
from gorpy.gmql.engine import syntax
from gorpy.gmql.engine.operators import (
    cover,
    difference,
    extend,
    group,
    join,
    map,
    merge,
    order,
    project,
    select,
    union,
)
from gorpy.gmql.engine.plan import DatasetNode
from gorpy.gmql.engine.sources import stored_dataset
from gorpy.gmql.engine.syntax import OperatorInput, Parameters
from gorpy.language.recursion import stack_room
from gorpy.language.tokens import Tokens, syntax_error
from gorpy.storage.files import Files

PATH = re.compile(r"""(?P<string>'[^'\n]*'|"[^"\n]*")|(?P<name>[^\s;#]+)""")
MAX_STATEMENTS, MAX_FIELDS = 2000, 20_000

UNARY = {"SELECT": select.select, "PROJECT": project.project, "EXTEND": extend.extend, "MERGE": merge.merge}
UNARY |= {"GROUP": group.group, "ORDER": order.order}
UNARY |= {prefix + kind: partial(cover.cover, kind) for kind in cover.KINDS for prefix in ("", "COVER_")}
BINARY = {"UNION": union.union, "DIFFERENCE": difference.difference, "MAP": map.map_, "JOIN": join.join}
OPERATORS: Mapping[str, Callable[..., DatasetNode]] = {**UNARY, **BINARY}


@stack_room()
def compile_script(text: str, files: Files, locate: Callable[[str], str]) -> dict[str, DatasetNode]:
    """Compile a script, and return the datasets that it materializes, by the names that they are to get.

    `locate` gives the folder of a stored dataset.
    """
    tokens, variables, outputs = syntax.tokens_of(text), dict[str, DatasetNode](), dict[str, DatasetNode]()
    while tokens.peek().kind != "end":
        if len(variables) + len(outputs) >= MAX_STATEMENTS:
            raise syntax_error(f"a script may have at most {MAX_STATEMENTS} statements", tokens.peek().span)
        if tokens.accept("MATERIALIZE"):
            dataset = syntax.variable(tokens, variables).dataset
            tokens.expect("INTO")
            span = _path(tokens)
            if (name := os.path.normpath(span.text)) in outputs:
                raise syntax_error(f"{name} is written twice", span)
            outputs[name] = dataset
        else:
            if (target := syntax.word(tokens, "a variable or MATERIALIZE")).text in variables:
                raise syntax_error(f"{target.text} has been assigned already", target.span, "Choose a new name.")
            tokens.expect("=")
            variables[target.text] = _operation(tokens, variables, partial(_source, tokens, files, locate))
        tokens.expect(";")
    if not outputs:
        raise ParsingError("The script has no MATERIALIZE, so it would do nothing.", "Add MATERIALIZE X INTO name;")
    return outputs


@stack_room()
def apply_operator(
    operator: str, text: str, inputs: Sequence[OperatorInput], variables: Mapping[str, DatasetNode]
) -> DatasetNode:
    """Apply one operator to its inputs, given the text of its parameters, and return the new dataset."""
    tokens = syntax.tokens_of(f"{operator}({text})")
    parameters = Parameters(tokens, tokens.take().span, variables)
    if tokens.peek().kind != "end":
        raise tokens.unexpected("the end")
    return OPERATORS[operator](parameters, *inputs)


def _operation(
    tokens: Tokens, variables: Mapping[str, DatasetNode], source: Callable[[Parameters], OperatorInput]
) -> DatasetNode:
    token = syntax.word(tokens, "an operator")
    if (operator := token.text.upper()) not in OPERATORS:
        raise syntax_error(f"there is no operator {token.text}", token.span, suggestion(operator, OPERATORS).strip())
    parameters = Parameters(tokens, token.span, variables)
    if operator == "SELECT" and tokens.peek(PATH).text not in variables:
        return select.select(parameters, source(parameters), is_stored=True)
    operands = [_operand(tokens, variables) for _ in range(2 if operator in BINARY else 1)]
    dataset = OPERATORS[operator](parameters, *operands)
    if len(dataset.schema) > MAX_FIELDS:
        raise parameters.misuse(f"would give over {MAX_FIELDS:,} fields")
    return dataset


def _operand(tokens: Tokens, variables: Mapping[str, DatasetNode]) -> OperatorInput:
    """Parse an operator's input variable. An alias after AS gives the name that the prefixes are made of."""
    operand = syntax.variable(tokens, variables)
    has_alias = tokens.peek().text.upper() == "AS" and tokens.peek().text not in variables
    if not has_alias:
        return operand
    tokens.take()
    return operand._replace(name=syntax.name(tokens))


def _source(tokens: Tokens, files: Files, locate: Callable[[str], str], parameters: Parameters) -> OperatorInput:
    span = _path(tokens)
    parser = parameters.read("parser", lambda tokens: tokens.expect("DEFAULT", *(each.upper() for each in PARSERS)), "")
    try:
        layout = PARSERS.get(parser.lower())
        return OperatorInput(span.text, stored_dataset(files, span.text, locate(span.text), layout))
    except ResourceError as error:
        raise syntax_error(
            f"{span.text} is no variable or dataset. {error.problem}".strip(), span, error.cure
        ) from error


def _path(tokens: Tokens) -> Span:
    if tokens.peek(PATH).kind not in ("name", "string"):
        raise tokens.unexpected("the name of a dataset")
    token = tokens.take(PATH)
    return token.span.part(1, len(token.text) - 1) if token.kind == "string" else token.span
