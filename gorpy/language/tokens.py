"""The tokenizer that the dialects' parsers share, and errors that give the line and column."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from gorpy.errors import ParsingError, Span, excerpt
from gorpy.language.scanning import MAX_NESTING

T = TypeVar("T")


class Token(NamedTuple):
    """One token of a dialect's text: its kind, and where it stands."""

    kind: str  # the name of the pattern's group; or "end"
    span: Span

    @property
    def text(self) -> str:
        """The token as it was written."""
        return self.span.text


def syntax_error(problem: str, span: Span, cure: str = "") -> ParsingError:
    """Return a ParsingError that gives the line and column of a span, and shows only the line that it starts in."""
    query = span.query
    first, stop = query.rfind("\n", 0, span.start) + 1, (query + "\n").index("\n", span.start)
    line = Span(query[first:stop].replace("\t", " "), span.start - first, min(span.stop, stop) - first)
    return ParsingError(f"Line {query.count(chr(10), 0, first) + 1}, column {line.start + 1}: {problem}", cure, line)


class Tokens:
    """A cursor over a dialect's text, which reads a token at a time.

    `pattern` has a named group for each kind of token, and `blank` matches what may stand between tokens.
    """

    def __init__(self, text: str, pattern: str, blank: str) -> None:
        self._text, self._pattern, self._blank = text, re.compile(pattern), re.compile(blank)
        self.at = 0
        self._depth = 0

    def peek(self, pattern: re.Pattern[str] | None = None) -> Token:
        """Return the next token without consuming it, reading it by another `pattern` if one is given.

        A character that does not match has the kind "other", and the end of the text has the kind "end".
        """
        blank = self._blank.match(self._text, self.at)
        start = blank.end() if blank else self.at
        if found := (pattern or self._pattern).match(self._text, start):
            return Token(found.lastgroup or "", Span(self._text, start, found.end()))
        stop = min(start + 1, len(self._text))
        return Token("other" if stop > start else "end", Span(self._text, start, stop))

    def take(self, pattern: re.Pattern[str] | None = None) -> Token:
        """Consume and return the token that `peek` would give."""
        token = self.peek(pattern)
        self.at = token.span.stop
        return token

    def accept(self, *words: str) -> str:
        """Consume the next token if it is one of these words, in any case. Return it in upper case, or else ""."""
        word = self.peek().text.upper()
        return self.take().text.upper() if word in words else ""

    def expect(self, *words: str) -> str:
        """Consume the next token, which must be one of these words, and return it in upper case."""
        if word := self.accept(*words):
            return word
        raise self.unexpected(" or ".join(words))

    def unexpected(self, wanted: str, cure: str = "") -> ParsingError:
        """Return the error for finding the next token where `wanted` should come."""
        token = self.peek()
        found = "end of input" if token.kind == "end" else excerpt(token.text, 40)
        return syntax_error(f"found {found}, expected {wanted}", token.span, cure)

    def listed(self, read: Callable[[], T]) -> list[T]:
        """Parse one or more items with `read`, separated by commas."""
        items = [read()]
        while self.accept(","):
            items.append(read())
        return items

    def since(self, start: Span) -> Span:
        """Return the span from the beginning of `start` to the end of the last token consumed."""
        return Span(self._text, start.start, self.at)

    @contextmanager
    def nested(self) -> Iterator[None]:
        """Count one more level of nesting within the block, and raise an error beyond MAX_NESTING."""
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise syntax_error(f"this is nested more than {MAX_NESTING} deep", self.peek().span)
        yield
        self._depth -= 1
