"""Parameters: values that a query refers to as $name, and that are never read as its syntax.

The query's text keeps the name, and its Span carries the value. An expression takes it as a literal node, and a
command takes it through `value_of` or `values_of`.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from os import PathLike, fspath

from gorpy.errors import ParameterValue, ParsingError, Scalar, Span, excerpt
from gorpy.language.scanning import QUOTED, cut, unquoted

PARAMETER = r"\$[^\W\d]\w*"
TOKEN = rf"{QUOTED}|{PARAMETER}"


def with_parameters(text: str, values: Mapping[str, object], suffix: str = "") -> Span:
    """Attach values to a query, each of which it must use.

    A `suffix` is added to their names, so that they differ from those of other statements in the same script.
    """
    query = Span(text, 0, len(text), tuple((name, _checked(name, value)) for name, value in values.items()))
    for name in sorted(values.keys() - parameters_in(query).keys()):
        raise ParsingError(f"The query does not use the parameter {name}.", f"Write ${name}, outside quotes.")
    if not (suffix and values):
        return query
    text = re.sub(TOKEN, lambda found: found[0] + suffix if found[0][1:] in values else found[0], text)
    return Span(text, 0, len(text), tuple((name + suffix, value) for name, value in query.parameters))


def parameters_in(span: Span) -> dict[str, ParameterValue]:
    """Find the parameters that a stretch of a query uses."""
    if not span.parameters:
        return {}
    tokens = set(re.findall(TOKEN, span.text))
    return {name: value for name, value in span.parameters if "$" + name in tokens}


def detached(span: Span) -> Span:
    """Return a stretch of a query as a query of its own, with only the parameters that it uses."""
    return Span(span.text, 0, len(span.text), tuple(parameters_in(span).items()))


def parameter_of(word: Span) -> ParameterValue | None:
    """Return the value of a word that is one parameter and nothing else."""
    return next((value for name, value in word.parameters if word.text == "$" + name), None)


def items_of(value: ParameterValue) -> tuple[Scalar, ...]:
    """Return the items of a list, or a single value as its only item."""
    return value if isinstance(value, tuple) else (value,)


def texts_of(span: Span) -> list[str]:
    """List the texts among the values of the parameters that a stretch of a query uses."""
    return [item for value in parameters_in(span).values() for item in items_of(value) if isinstance(item, str)]


def value_of(word: Span, decode: Callable[[str], str] = str) -> str:
    """Return the text that a word stands for: without its quotes, or with its parameters' values, as in $c:$a-$b.

    `decode` deals with the escapes inside quotes. The items of a list are joined by commas.
    """
    if not (values := parameters_in(word)):
        return unquoted(word.text, decode)

    def replacement(found: re.Match[str]) -> str:
        name = found[0][1:]
        return ",".join(map(str, items_of(values[name]))) if name in values else found[0]

    return re.sub(TOKEN, replacement, word.text)


def values_of(word: Span, decode: Callable[[str], str] = str) -> list[str]:
    """Return the texts of a word's items, which have commas between them. A parameter may stand for several."""
    values: list[str] = []
    for item in cut(word, ","):
        value = parameter_of(item)
        values += [value_of(item, decode)] if value is None else map(str, items_of(value))
    return values


def _checked(name: str, value: object) -> ParameterValue:
    is_list = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | PathLike)
    if is_list and isinstance(value, Iterable) and (items := tuple(_scalar(name, item) for item in value)):
        return items
    return _scalar(name, value)


def _scalar(name: str, value: object) -> Scalar:
    value = fspath(value) if isinstance(value, PathLike) else value
    if isinstance(value, str) and not re.search(r"[\t\r\n\0]", value):
        return str(value)
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real) and math.isfinite(value):
        return float(value)
    cure = "Give a finite number, a text without tabs and line ends, or a list of those that is not empty."
    raise ParsingError(f"The parameter {name} cannot be {excerpt(repr(value), 60)}.", cure)
