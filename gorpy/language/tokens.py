"""What the dialects' parsers share: tokens with their places, and errors that give the line and column."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from gorpy.errors import ParsingError, Span, excerpt

T = TypeVar("T")
MAX_NESTING = 300


class Token(NamedTuple):
    kind: str  # the name of the pattern's group; or "end"
    span: Span

    @property
    def text(self) -> str:
        return self.span.text


def mistake(problem: str, span: Span, cure: str = "") -> ParsingError:
    """It shows only the line that the place starts in."""
    query = span.query
    first, stop = query.rfind("\n", 0, span.start) + 1, (query + "\n").index("\n", span.start)
    line = Span(query[first:stop].replace("\t", " "), span.start - first, min(span.stop, stop) - first)
    return ParsingError(f"Line {query.count(chr(10), 0, first) + 1}, column {line.start + 1}: {problem}", cure, line)


class Tokens:
    """`pattern` has a named group for each kind of token, and `blank` matches what may stand between tokens."""

    def __init__(self, text: str, pattern: str, blank: str) -> None:
        self._text, self._pattern, self._blank = text, re.compile(pattern), re.compile(blank)
        self.at = 0
        self._depth = 0

    def peek(self, pattern: re.Pattern[str] | None = None) -> Token:
        blank = self._blank.match(self._text, self.at)
        start = blank.end() if blank else self.at
        if found := (pattern or self._pattern).match(self._text, start):
            return Token(found.lastgroup or "", Span(self._text, start, found.end()))
        stop = min(start + 1, len(self._text))
        return Token("other" if stop > start else "end", Span(self._text, start, stop))

    def take(self, pattern: re.Pattern[str] | None = None) -> Token:
        token = self.peek(pattern)
        self.at = token.span.stop
        return token

    def accept(self, *words: str) -> str:
        """Take the next token if it is one of these, in any case. Gives it in upper case, or else nothing."""
        word = self.peek().text.upper()
        return self.take().text.upper() if word in words else ""

    def expect(self, *words: str) -> str:
        if word := self.accept(*words):
            return word
        raise self.unexpected(" or ".join(words))

    def unexpected(self, wanted: str, cure: str = "") -> ParsingError:
        token = self.peek()
        found = "end of input" if token.kind == "end" else excerpt(token.text, 40)
        return mistake(f"found {found}, expected {wanted}", token.span, cure)

    def listed(self, read: Callable[[], T]) -> list[T]:
        """One or more, with commas between."""
        items = [read()]
        while self.accept(","):
            items.append(read())
        return items

    def since(self, start: Span) -> Span:
        return Span(self._text, start.start, self.at)

    @contextmanager
    def nested(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise mistake(f"this is nested more than {MAX_NESTING} deep", self.peek().span)
        yield
        self._depth -= 1
