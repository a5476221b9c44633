"""What the dialects' parsers share: tokens with their places, and errors that give the line and column."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from gorpy.errors import ParsingError, Place, shown

T = TypeVar("T")
MOST_NESTING = 300


class Token(NamedTuple):
    kind: str  # the name of the pattern's group; or "end"
    place: Place

    @property
    def text(self) -> str:
        return self.place.text


def mistake(problem: str, place: Place, cure: str = "") -> ParsingError:
    """It shows only the line that the place starts in."""
    query = place.query
    first, stop = query.rfind("\n", 0, place.start) + 1, (query + "\n").index("\n", place.start)
    line = Place(query[first:stop].replace("\t", " "), place.start - first, min(place.stop, stop) - first)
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
            return Token(found.lastgroup or "", Place(self._text, start, found.end()))
        stop = min(start + 1, len(self._text))
        return Token("other" if stop > start else "end", Place(self._text, start, stop))

    def take(self, pattern: re.Pattern[str] | None = None) -> Token:
        token = self.peek(pattern)
        self.at = token.place.stop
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
        found = "end of input" if token.kind == "end" else shown(token.text, 40)
        return mistake(f"found {found}, expected {wanted}", token.place, cure)

    def listed(self, read: Callable[[], T]) -> list[T]:
        """One or more, with commas between."""
        items = [read()]
        while self.accept(","):
            items.append(read())
        return items

    def since(self, start: Place) -> Place:
        return Place(self._text, start.start, self.at)

    @contextmanager
    def nested(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > MOST_NESTING:
            raise mistake(f"this is nested more than {MOST_NESTING} deep", self.peek().place)
        yield
        self._depth -= 1
