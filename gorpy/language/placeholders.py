"""Put cells into query text. A cell is data: it may stand for a value or a condition, but cannot add a step."""

from __future__ import annotations

import re
from collections.abc import Callable

from gorpy.errors import DataError, GorError, Span, excerpt
from gorpy.language.scanning import QUOTED, cut

RUNNING = r"[|;{}]|[<>]\(|/\*|\b(system|eval|getvalue)\s*\(|\.yml"


def fill_placeholders(text: str, pattern: str, value_of: Callable[[re.Match[str]], str]) -> str:
    """Replace each placeholder that matches `pattern` by its value.

    Within quotes the value is escaped. Outside them, a value that could change the query's steps is a DataError.
    """

    def outside(found: re.Match[str]) -> str:
        if found["quoted"]:
            return re.sub(pattern, lambda inner: escaped(value_of(inner), found[0][0]), found[0])
        placeholder = re.fullmatch(pattern, found[0])
        assert placeholder
        return _harmless(value_of(placeholder), found[0])

    return re.sub(rf"(?P<quoted>{QUOTED})|{pattern}", outside, text)


def is_placeholder(word: str) -> bool:
    """Say whether a word is nothing but a placeholder for a cell, or a GETVALUE."""
    return re.fullmatch(r"#\{(?!fork)[^{}]*\}|(?i:getvalue)\(.*", word) is not None


def escaped(value: str, quote: str) -> str:
    """Escape backslashes and the given quote, so that a value can stand within such quotes."""
    return value.replace("\\", "\\\\").replace(quote, "\\" + quote)


def _harmless(value: str, placeholder: str) -> str:
    try:
        cut(Span.whole(value), " ")
        if not re.search(RUNNING, re.sub(QUOTED, "", value), re.IGNORECASE):
            return value
    except GorError:  # its quotes or brackets are not balanced
        pass
    problem = f"The value '{excerpt(value)}' would change the query's steps if it stood for {placeholder}."
    raise DataError(problem, "Put the placeholder in quotes.")
