"""The names and types of a stream's columns."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from gorpy.errors import ParsingError, Span, suggestion

# Every NOR row has these two columns in front. They are not stored, printed or counted, but they can be named.
HIDDEN_NAMES = ("ChromNOR", "PosNOR")
HIDDEN_CHROMOSOME = b"chrN"
# The columns of BAM, SAM and CRAM files.
READ_NAMES = [
    "Chromo",
    "Pos",
    "End",
    "QName",
    "Flag",
    "MapQ",
    "Cigar",
    "MD",
    "MRNM",
    "MPOS",
    "ISIZE",
    "SEQ",
    "QUAL",
    "TAG_VALUES",
]
SYMBOLS = str.maketrans(dict.fromkeys("\\/*+-'$;,", "x"))


class ColumnType(Enum):
    INTEGER = "I"
    LONG = "L"
    DOUBLE = "D"
    TEXT = "S"
    GAPS = "gaps"  # would be numeric but for cells NA or .

    @property
    def letter(self) -> str:
        return "S" if self is ColumnType.GAPS else self.value

    def __call__(self) -> ColumnType:
        """A type that is known already serves as its own LazyType."""
        return self


# Types come from the rows, so they are worked out only once rows flow, and only if someone asks.
LazyType = Callable[[], ColumnType]


class Inferred:
    """A LazyType that is worked out once, and remembers why a column is text."""

    def __init__(self, infer: Callable[[], tuple[ColumnType, str]]) -> None:
        self._infer = infer
        self._type: ColumnType | None = None
        self.reason = ""

    def __call__(self) -> ColumnType:
        if self._type is None:
            self._type, self.reason = self._infer()
        return self._type


class NoRows(Exception):
    """A type was asked for, but no row reached the inference."""


def clean_names(names: Iterable[str]) -> list[str]:
    """Put x for each symbol, and append x to a name until it is new."""
    stems = [name if name.isidentifier() else name.translate(SYMBOLS) for name in names]
    if len({*map(str.lower, stems)}) == len(stems):
        return stems
    cleaned = []
    used: set[str] = set()
    suffixes: dict[str, int] = {}
    for stem in stems:
        suffix = suffixes.get(stem.lower(), 0)
        while (stem.lower() + "x" * suffix) in used:
            suffix += 1
        suffixes[stem.lower()] = suffix
        used.add(stem.lower() + "x" * suffix)
        cleaned.append(stem + "x" * suffix)
    return cleaned


class Notes(NamedTuple):
    """What a source says of its rows beside their columns. It travels down the pipe."""

    hidden_chromosome: bytes = HIDDEN_CHROMOSOME
    shown_as: tuple[str, str] | None = None  # the names under which NOR's hidden columns are printed after all
    vcf: Callable[[], list[bytes]] | None = None  # gives the lines of the VCF's header, up to and with #CHROM
    aliases: tuple[tuple[str, str], ...] = ()  # pairs of a format's own name for a column, and the name that it has


NO_NOTES = Notes()


class Schema:
    """`genomic` is true in GOR context, where the first two columns are a chromosome and a position."""

    def __init__(
        self,
        names: Sequence[str],
        genomic: bool,
        types: Sequence[LazyType | None] | None = None,
        notes: Notes = NO_NOTES,
    ) -> None:
        self.names = list(names)
        self.genomic = genomic
        self.types: list[LazyType | None] = list(types) if types else [None] * len(self.names)
        self.notes, self.hidden_chromosome = notes, notes.hidden_chromosome

    def __len__(self) -> int:
        return len(self.names)

    @property
    def fixed(self) -> int:
        """The number of position columns."""
        return 2 if self.genomic else 0

    @property
    def is_typed(self) -> bool:
        """Whether a step upstream has inferred the types."""
        return all(self.types)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        numbers = {name.lower(): number for number, name in reversed(list(enumerate(self.names)))}
        aliased = {
            alias.lower(): numbers[name.lower()] for alias, name in self.notes.aliases if name.lower() in numbers
        }
        return aliased | numbers if aliased else numbers

    def find(self, name: str) -> int | None:
        return self._numbers.get(name.lower())

    def find_hidden(self, name: str) -> int | None:
        """As `find`, but NOR's hidden columns count too, as -2 and -1."""
        number = self.find(name)
        if number is None and not self.genomic:
            return {hidden.lower(): at - 2 for at, hidden in enumerate(HIDDEN_NAMES)}.get(name.lower())
        return number

    def unknown(self, name: str, span: Span | None) -> ParsingError:
        listed = ", ".join(self.names[:40]) + (", ..." if len(self) > 40 else "")
        cure = f"{self._likely_cause(name, span) or self._nearest(name)}The columns here are: {listed}"
        return ParsingError(f"There is no column {name}.", cure, span)

    def _nearest(self, name: str) -> str:
        question = suggestion(name, self.names)
        for number, known in enumerate(self.names, 1):
            if question == f"Did you mean {known}? " and re.search(r"[\s()]", known):
                return f"{question}A query cannot spell that name, but #{number} stands for it. "
        return question

    def _likely_cause(self, name: str, span: Span | None) -> str:
        """Of a name's being unknown, where that lies in how the file was saved."""
        typed = re.match(r"[\w/*+-]+", span.query[span.start :]) if span else None
        if typed and (column := self.find(typed[0].translate(SYMBOLS))) is not None:
            return f"In a header, a symbol becomes x: write {self.names[column]} for {typed[0]}. "
        for number, known in enumerate(self.names, 1):
            if known.strip(' "').lower() == name.lower():
                return f"Column {number} is named '{known}', with the spaces or quotes; #{number} stands for it. "
        if self.names[:1] == ["col1"] and not name.lower().startswith("col"):
            return "The file's first line was not taken for a header: NOR needs -h for one without #. "
        if len(self) == 1 and (name.lower() in self.names[0].lower() or " " in self.names[0]):
            return "Is there a title above the header? Or are the separators not tabs, though the name lacks .csv? "
        return ""

    def type_of(self, column: int) -> ColumnType:
        known = self.types[column]
        assert known is not None, "the step must be declared as one that needs types"
        return known()

    def is_declared_text(self, column: int) -> bool:
        """Say whether a step or a source has made a column text, whatever its cells look like. Rows must be flowing."""
        known = self.types[column]
        return known is not None and not isinstance(known, Inferred) and known() is ColumnType.TEXT

    def why_text(self, column: int) -> str:
        """For a message: the cell that made an inferred column text, if one is known."""
        known = self.types[column]
        return known.reason if isinstance(known, Inferred) else ""

    def changed(self, names: Sequence[str], types: Sequence[LazyType | None] | None = None) -> Schema:
        """Other columns in the same context, their names cleaned. Types that are not given are forgotten."""
        return self.named_as_given(clean_names(names), types)

    def named_as_given(self, names: Sequence[str], types: Sequence[LazyType | None] | None = None) -> Schema:
        """As `changed`, for the few commands that do not clean their names."""
        return Schema(names, self.genomic, types, self.notes)

    def selected(self, columns: Sequence[int]) -> Schema:
        return self.changed([self.names[c] for c in columns], [self.types[c] for c in columns])

    def appended(self, names: Sequence[str], types: Sequence[LazyType | None] | None = None) -> Schema:
        return self.changed([*self.names, *names], [*self.types, *(types or [None] * len(names))])

    def extended(self, names: Sequence[str], types: Sequence[LazyType | None], clean: bool = True) -> Schema:
        """With more columns, whose types hold only if the others' are known. Otherwise all are inferred together."""
        kept = [*self.types, *(types if self.is_typed else [None] * len(names))]
        return (self.changed if clean else self.named_as_given)([*self.names, *names], kept)
