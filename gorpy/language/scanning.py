"""Cut query text at separators, minding quotes, brackets and comments."""

from __future__ import annotations

import re
from collections.abc import Callable

from gorpy.errors import NO_WILDCARDS, ParsingError, Span, UsageError

MAX_NESTING = 300
QUOTED = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
CLOSERS = {"(": ")", "{": "}"}


def without_comments(text: str) -> str:
    """Remove comments, and turn line ends into spaces. Comments nest; /*+ ... */ is an SQL hint, and stays."""
    text = text.replace("\r\n", " ").replace("\n", " ")
    if "/*" not in text and "*/" not in text:
        return text
    outside, inside = re.compile(rf"{QUOTED}|/\*\+.*?\*/|/\*|\*/"), re.compile(r"/\*|\*/")
    kept = []
    openings: list[Span] = []
    at = kept_from = 0
    while found := (inside if openings else outside).search(text, at):
        at = found.end()
        if found[0] == "/*":
            if not openings:
                kept.append(text[kept_from : found.start()])
            openings.append(Span(text, *found.span()))
        elif found[0] == "*/":
            if not openings:
                raise ParsingError("This */ closes no comment.", "", Span(text, *found.span()))
            openings.pop()
            kept_from = at
    if openings:
        is_glob = text[: openings[0].start][-1:].strip() != ""
        raise ParsingError("This comment is never closed.", NO_WILDCARDS if is_glob else "End it with */.", openings[0])
    return "".join([*kept, text[kept_from:]])


def cut(span: Span, separator: str, keep_empty: bool = False) -> list[Span]:
    """Split text at separators outside quotes and brackets, and trim the pieces. A space stands for any white space."""
    pieces = []
    start = span.start
    for mark in _marks(span):
        if mark.text == separator or (separator == " " and mark.text.isspace()):
            pieces.append(span.at(start, mark.start))
            start = mark.stop
    pieces.append(span.at(start, span.stop))
    return [piece for piece in map(trimmed, pieces) if keep_empty or piece.stop > piece.start]


def closing_bracket(query: str, opening: int) -> int:
    """Return the index of the bracket that closes the one at `opening`."""
    return next(mark.start for mark in _marks(Span(query, opening, len(query)), first_only=True))


def _marks(span: Span, first_only: bool = False) -> list[Span]:
    """Find the possible separators outside quotes and brackets; or with `first_only`, the first bracket's closer."""
    marks, opened = [], []
    for found in re.compile(rf"""{QUOTED}|[(){{}}'";|,]|\s+""").finditer(span.query, span.start, span.stop):
        mark, here = found[0], span.at(*found.span())
        if mark in CLOSERS:
            opened.append(here)
            if len(opened) > MAX_NESTING:
                raise ParsingError(f"Brackets are nested more than {MAX_NESTING} deep.", "", here)
        elif mark in (")", "}"):
            if not opened or CLOSERS[opened.pop().text] != mark:
                raise UsageError(f"This {mark} closes no bracket.", "", here)
            if first_only and not opened:
                return [here]
        elif mark in ("'", '"'):
            raise ParsingError("This quote is never closed.", "Inside quotes, write \\' or \\\" for a quote.", here)
        elif not opened and mark[0] not in "'\"":
            marks.append(here)
    if opened:
        raise UsageError(f"This {opened[-1].text} is never closed.", "", opened[-1])
    return marks


def trimmed(span: Span) -> Span:
    """Narrow a span so that it neither starts nor ends with white space."""
    text = span.text
    start = len(text) - len(text.lstrip())
    return span.part(start, max(start, len(text.rstrip())))


def unquoted(text: str, decode: Callable[[str], str] = str) -> str:
    """Take one outer pair of quotes off a text, if it has them. `decode` deals with the escapes inside."""
    return decode(text[1:-1]) if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def unescaped(text: str) -> str:
    """Decode the escapes of a text in an expression, where a backslash stands for the character after it."""
    return re.sub(r"\\(.)", r"\1", text)


def with_single_spaces(text: str) -> str:
    """Put one space for each run of white space outside quotes."""
    return re.sub(rf"({QUOTED})|\s+", lambda found: found[1] or " ", text).strip()


def nested_query(word: Span) -> Span | None:
    """Return the query inside <( ), or None if the word is not of that form."""
    text = word.text
    return word.part(2, len(text) - 1) if text.startswith("<(") and text.endswith(")") else None


def as_bytes(text: str) -> bytes:
    """Encode query text as it would stand in a cell. Bytes of the command line that are not UTF-8 stay as they were."""
    return text.encode(errors="surrogateescape")
