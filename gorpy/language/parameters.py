"""Put values into a query so that nothing in them is taken for syntax.

In a text, each character that could mean something becomes a lone surrogate, which no scanner, alias or placeholder
matches. Whatever takes the quotes off turns them back.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from os import PathLike, fspath

from gorpy.errors import MARK, VEIL, ParsingError, excerpt
from gorpy.language.scanning import QUOTED


def with_parameters(text: str, values: Mapping[str, object]) -> str:
    """Replace each $name outside quotes by its value as a literal. A parameter that is not used is an error."""
    unused = set(values)

    def replacement(found: re.Match[str]) -> str:
        if found[1] not in values:
            return found[0]
        unused.discard(found[1])
        return _literal(found[1], values[found[1]])

    text = re.sub(rf"{QUOTED}|\$([^\W\d]\w*)", replacement, text) if values else text
    if unused:
        name = min(unused)
        raise ParsingError(f"The query does not use the parameter {name}.", f"Write ${name}, outside quotes.")
    return text


def _literal(name: str, value: object, is_item: bool = False) -> str:
    value = fspath(value) if isinstance(value, PathLike) else value
    if isinstance(value, str) and not re.search(r"[\t\r\n\0]", value):
        return f"'{MARK}{value.translate(VEIL)}'"
    if isinstance(value, Integral):
        return str(int(value))
    if isinstance(value, Real) and math.isfinite(value):
        return repr(float(value))
    is_nested = is_item or isinstance(value, str | bytes | Mapping)
    if isinstance(value, Iterable) and not is_nested and (items := [_literal(name, item, True) for item in value]):
        return ",".join(items)
    cure = "Give a finite number, a text without tabs and line ends, or a list of those that is not empty."
    raise ParsingError(f"The parameter {name} cannot be {excerpt(repr(value), 60)}.", cure)
