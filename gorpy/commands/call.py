"""One use of a command in a query: its words, sorted into options and arguments, and its input."""

from __future__ import annotations

import re
from collections.abc import Sequence

from gorpy.commands.declaration import Command
from gorpy.errors import ParsingError, Place, suggestion
from gorpy.kernels.cells import Text
from gorpy.kernels.numbers import read_doubles
from gorpy.language.columns import column_list, one_column
from gorpy.language.scanning import as_bytes, unquoted
from gorpy.streams.context import Context
from gorpy.streams.header import Header
from gorpy.streams.ranges import Range
from gorpy.streams.stream import Stream

LARGEST = 2**60


def integer_of(word: Place, least: int = -LARGEST, most: int = LARGEST) -> int:
    if not re.fullmatch(r"[-+]?[0-9]{1,30}", word.text):
        raise ParsingError(f"{word.text} is not an integer.", "", word)
    if not least <= int(word.text) <= most:
        limit = f"at least {least}" if int(word.text) < least else f"at most {most}"
        raise ParsingError(f"{word.text} is out of range: it must be {limit}.", "", word)
    return int(word.text)


def value_of(word: Place) -> str:
    """Without one enclosing pair of quotes or braces. Backslashes stay."""
    text = word.text
    return text[1:-1] if text.startswith("{") and text.endswith("}") else unquoted(text)


class Call:
    """`within` is the range that an outer query pushes into this one."""

    def __init__(
        self,
        context: Context,
        command: Command,
        place: Place,
        words: Sequence[Place],
        stream: Stream | None,
        within: Range | None,
    ) -> None:
        self.context, self.command, self.place, self.within = context, command, place, within
        self._stream = stream
        self.arguments: list[Place] = []
        self.options: dict[str, list[Place]] = {}  # each use's value; or the word itself, for a flag
        self.has_input = stream is not None
        self.steps: list[Place] = []  # those after it
        self.listed_as = ""  # the whitelist's name that it stands for
        self._sort(words)

    def _sort(self, words: Sequence[Place]) -> None:
        declared = {option.name: option for option in self.command.options}
        remaining = iter(words)
        for word in remaining:
            if option := declared.get(word.text):
                value = next(remaining, None) if option.takes_value else word
                if value is None or (option.takes_value and _is_option(value)):
                    raise ParsingError(f"{word.text} needs a value: {option.usage}.", option.help, word)
                self.options.setdefault(word.text, []).append(value)
            elif _is_option(word) and not self.command.has_expression:
                known = f"Its options are: {' '.join(declared)}" if declared else "It has none."
                raise ParsingError(f"There is no option {word.text}.", suggestion(word.text, declared) + known, word)
            else:
                self.arguments.append(word)
        fewest, most = self.command.arguments
        if len(self.arguments) > most:
            raise self.misuse(f"The argument {self.arguments[most].text} is one too many.", self.arguments[most])
        if len(self.arguments) < fewest:
            raise self.misuse("An argument is missing.")

    def misuse(self, problem: str, place: Place | None = None) -> ParsingError:
        return ParsingError(problem, f"Usage: {self.command.usage}", place or self.place)

    @property
    def stream(self) -> Stream:
        """A step's input."""
        assert self._stream is not None
        return self._stream

    @property
    def header(self) -> Header:
        return self.stream.header

    def rest(self, first: int) -> Place:
        """The arguments from this one on, as one text. Options that stand among them are blanked out."""
        words = self.arguments[first:]
        if not words:
            raise self.misuse("An expression is missing.")
        query, start, stop = words[0].query, words[0].start, words[-1].stop
        if self.options:
            text = "".join(
                word.text.ljust(after.start - word.start)
                for word, after in zip(words, [*words[1:], words[-1]], strict=True)
            )
            query = query[:start] + text + query[stop:]
        return Place(query, start, stop)

    # Options. Of one that is repeated, the first counts.

    def has(self, *names: str) -> bool:
        return any(name in self.options for name in names)

    def word(self, *names: str) -> Place | None:
        """The value of the first of these options that is given."""
        return next((self.options[name][0] for name in names if name in self.options), None)

    def text(self, name: str) -> str | None:
        word = self.word(name)
        return word and value_of(word)

    def cell(self, name: str, default: bytes = b"") -> bytes:
        """A value that will stand in rows."""
        text = self.text(name)
        if text and "\t" in text:
            raise ParsingError(f"The value of {name} holds a tab, which would add a column.", "", self.word(name))
        return default if text is None else as_bytes(text)

    def integer(self, name: str, default: int, least: int = -LARGEST, most: int = LARGEST) -> int:
        word = self.word(name)
        return integer_of(word, least, most) if word else default

    def number(self, name: str, default: float, least: float, most: float) -> float:
        word = self.word(name)
        value = float(read_doubles(Text.of([as_bytes(value_of(word))]))[0][0]) if word else default
        if not least <= value <= most:
            raise ParsingError(f"{name} needs a number from {least} to {most}.", "", word)
        return value

    def columns(self, name: str, header: Header | None = None) -> list[int]:
        word = self.word(name)
        return column_list(word, self.header if header is None else header) if word else []

    def named_columns(self, *names: str, header: Header | None = None) -> list[int]:
        """Columns that the input, or another header, must have."""
        header = self.header if header is None else header
        for name in names:
            if header.find(name) is None:
                raise header.unknown(name, self.place)
        return [column for column in map(header.find, names) if column is not None]

    def distinct_columns(self, name: str) -> list[int]:
        return list(dict.fromkeys(self.columns(name)))

    def column(self, names: Sequence[str], header: Header) -> int | None:
        word = self.word(*names)
        return word and one_column(word, header)


def _is_option(word: Place) -> bool:
    return re.match(r"-(?!\.?[0-9])", word.text) is not None
