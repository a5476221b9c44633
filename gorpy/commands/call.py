"""One use of a command in a query: its words, sorted into options and arguments, and its input."""

from __future__ import annotations

import re
from collections.abc import Sequence

from gorpy.commands.declaration import Command
from gorpy.data.schema import Schema
from gorpy.errors import ParsingError, Span, suggestion
from gorpy.execution.context import Context
from gorpy.execution.stream import Stream
from gorpy.genome.ranges import Range
from gorpy.kernels.numbers.parsing import read_doubles
from gorpy.kernels.text.cells import Text
from gorpy.language.columns import column_list, one_column
from gorpy.language.scanning import as_bytes, unquoted

LARGEST = 2**60


def integer_of(word: Span, least: int = -LARGEST, most: int = LARGEST) -> int:
    if not re.fullmatch(r"[-+]?[0-9]{1,30}", word.text):
        raise ParsingError(f"{word.text} is not an integer.", "", word)
    if not least <= int(word.text) <= most:
        limit = f"at least {least}" if int(word.text) < least else f"at most {most}"
        raise ParsingError(f"{word.text} is out of range: it must be {limit}.", "", word)
    return int(word.text)


def value_of(word: Span) -> str:
    """Without one enclosing pair of quotes or braces. Backslashes stay."""
    text = word.text
    return text[1:-1] if text.startswith("{") and text.endswith("}") else unquoted(text)


class Call:
    """`within` is the range that an outer query pushes into this one."""

    def __init__(
        self,
        context: Context,
        command: Command,
        span: Span,
        words: Sequence[Span],
        stream: Stream | None,
        within: Range | None,
    ) -> None:
        self.context, self.command, self.span, self.within = context, command, span, within
        self._stream = stream
        self.arguments: list[Span] = []
        self.options: dict[str, list[Span]] = {}  # each use's value; or the word itself, for a flag
        self.has_input = stream is not None
        self.steps: list[Span] = []  # those after it
        self.listed_as = ""  # the whitelist's name that it stands for
        self._sort(words)

    def _sort(self, words: Sequence[Span]) -> None:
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

    def misuse(self, problem: str, span: Span | None = None) -> ParsingError:
        return ParsingError(problem, f"Usage: {self.command.usage}", span or self.span)

    @property
    def stream(self) -> Stream:
        """A step's input."""
        assert self._stream is not None
        return self._stream

    @property
    def schema(self) -> Schema:
        return self.stream.schema

    def rest(self, first: int) -> Span:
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
        return Span(query, start, stop)

    # Options. Of one that is repeated, the first counts.

    def has(self, *names: str) -> bool:
        return any(name in self.options for name in names)

    def word(self, *names: str) -> Span | None:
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

    def columns(self, name: str, schema: Schema | None = None) -> list[int]:
        word = self.word(name)
        return column_list(word, self.schema if schema is None else schema) if word else []

    def named_columns(self, *names: str, schema: Schema | None = None) -> list[int]:
        """Columns that the input, or another header, must have."""
        schema = self.schema if schema is None else schema
        for name in names:
            if schema.find(name) is None:
                raise schema.unknown(name, self.span)
        return [column for column in map(schema.find, names) if column is not None]

    def distinct_columns(self, name: str) -> list[int]:
        return list(dict.fromkeys(self.columns(name)))

    def column(self, names: Sequence[str], schema: Schema) -> int | None:
        word = self.word(*names)
        return word and one_column(word, schema)


def _is_option(word: Span) -> bool:
    return re.match(r"-(?!\.?[0-9])", word.text) is not None
