"""Compile a script into the datasets that it materializes."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from gorpy.dialects.gmql import syntax
from gorpy.dialects.gmql.operators import (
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
from gorpy.dialects.gmql.plan import Dataset
from gorpy.dialects.gmql.sources import stored_dataset
from gorpy.dialects.gmql.syntax import Input, Parameters
from gorpy.dialects.tokens import Tokens, mistake
from gorpy.errors import ParsingError, Place, ResourceError, suggestion
from gorpy.formats.gdm.schema import PARSERS
from gorpy.language.recursion import stack_room
from gorpy.storage.files import Files

PATH = re.compile(r"""(?P<string>'[^'\n]*'|"[^"\n]*")|(?P<name>[^\s;#]+)""")
MOST_STATEMENTS, MOST_FIELDS = 2000, 20_000

UNARY = {"SELECT": select.select, "PROJECT": project.project, "EXTEND": extend.extend, "MERGE": merge.merge}
UNARY |= {"GROUP": group.group, "ORDER": order.order}
UNARY |= {prefix + kind: partial(cover.cover, kind) for kind in cover.KINDS for prefix in ("", "COVER_")}
BINARY = {"UNION": union.union, "DIFFERENCE": difference.difference, "MAP": map.map_, "JOIN": join.join}
OPERATORS: Mapping[str, Callable[..., Dataset]] = {**UNARY, **BINARY}


@stack_room()
def compile_script(text: str, files: Files, locate: Callable[[str], str]) -> dict[str, Dataset]:
    """By the names that they are to get. `locate` gives the folder of a stored dataset."""
    tokens, variables, outputs = syntax.tokens_of(text), dict[str, Dataset](), dict[str, Dataset]()
    while tokens.peek().kind != "end":
        if len(variables) + len(outputs) >= MOST_STATEMENTS:
            raise mistake(f"a script may have at most {MOST_STATEMENTS} statements", tokens.peek().place)
        if tokens.accept("MATERIALIZE"):
            dataset = syntax.variable(tokens, variables).dataset
            tokens.expect("INTO")
            if (name := os.path.normpath((place := _path(tokens)).text)) in outputs:
                raise mistake(f"{name} is written twice", place)
            outputs[name] = dataset
        else:
            if (target := syntax.word(tokens, "a variable or MATERIALIZE")).text in variables:
                raise mistake(f"{target.text} has been assigned already", target.place, "Choose a new name.")
            tokens.expect("=")
            variables[target.text] = _operation(tokens, variables, partial(_source, tokens, files, locate))
        tokens.expect(";")
    if not outputs:
        raise ParsingError("The script has no MATERIALIZE, so it would do nothing.", "Add MATERIALIZE X INTO name;")
    return outputs


@stack_room()
def applied(operator: str, text: str, inputs: Sequence[Input], variables: Mapping[str, Dataset]) -> Dataset:
    """An operator with the text of its parameters."""
    tokens = syntax.tokens_of(f"{operator}({text})")
    parameters = Parameters(tokens, tokens.take().place, variables)
    if tokens.peek().kind != "end":
        raise tokens.unexpected("the end")
    return OPERATORS[operator](parameters, *inputs)


def _operation(tokens: Tokens, variables: Mapping[str, Dataset], source: Callable[[Parameters], Input]) -> Dataset:
    token = syntax.word(tokens, "an operator")
    if (operator := token.text.upper()) not in OPERATORS:
        raise mistake(f"there is no operator {token.text}", token.place, suggestion(operator, OPERATORS).strip())
    parameters = Parameters(tokens, token.place, variables)
    if operator == "SELECT" and tokens.peek(PATH).text not in variables:
        return select.select(parameters, source(parameters), is_stored=True)
    dataset = OPERATORS[operator](parameters, *[_operand(tokens, variables) for _ in range(1 + (operator in BINARY))])
    if len(dataset.schema) > MOST_FIELDS:
        raise parameters.misuse(f"would give over {MOST_FIELDS:,} fields")
    return dataset


def _operand(tokens: Tokens, variables: Mapping[str, Dataset]) -> Input:
    """AS gives the name that the prefixes are made of."""
    operand = syntax.variable(tokens, variables)
    has_alias = tokens.peek().text.upper() == "AS" and tokens.peek().text not in variables
    return operand._replace(name=syntax.name(tokens)) if has_alias and tokens.take() else operand


def _source(tokens: Tokens, files: Files, locate: Callable[[str], str], parameters: Parameters) -> Input:
    place = _path(tokens)
    parser = parameters.read("parser", lambda tokens: tokens.expect("DEFAULT", *(each.upper() for each in PARSERS)), "")
    try:
        layout = PARSERS.get(parser.lower())
        return Input(place.text, stored_dataset(files, place.text, locate(place.text), layout))
    except ResourceError as error:
        raise mistake(f"{place.text} is no variable or dataset. {error.problem}".strip(), place, error.cure) from error


def _path(tokens: Tokens) -> Place:
    if tokens.peek(PATH).kind not in ("name", "string"):
        raise tokens.unexpected("the name of a dataset")
    token = tokens.take(PATH)
    return token.place.part(1, len(token.text) - 1) if token.kind == "string" else token.place
