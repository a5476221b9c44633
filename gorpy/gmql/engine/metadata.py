"""Matching, pairing and grouping samples by their metadata."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from gorpy.formats.gdm.folder import Metadata
from gorpy.formats.gdm.numbers import exact_value
from gorpy.gmql.engine.plan import LazySample
from gorpy.gmql.engine.syntax import name
from gorpy.language.tokens import Tokens

NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


class Attribute(NamedTuple):
    """A reference to a metadata attribute. Unless its mode is EXACT, it also matches the name with any prefix."""

    name: str
    mode: str = ""

    def values(self, metadata: Metadata) -> frozenset[str]:
        """Return the values that match in a sample's metadata. With FULL, each has its whole key in front."""
        return frozenset(
            f"{key}\t{value}" if self.mode == "FULL" else value
            for key, value in metadata
            if key == self.name or (self.mode != "EXACT" and key.endswith("." + self.name))
        )


def attribute(tokens: Tokens) -> Attribute:
    """Parse an attribute's name, which may be wrapped in EXACT(), FULL() or FULLNAME()."""
    first = name(tokens)
    if first.upper() not in ("EXACT", "FULL", "FULLNAME") or not tokens.accept("("):
        return Attribute(first)
    inner = name(tokens)
    tokens.expect(")")
    return Attribute(inner, first.upper().removesuffix("NAME"))


def as_number(value: str) -> float | None:
    """Read a metadata value as a double, or return None if it is not a number."""
    return float(value) if NUMBER.fullmatch(value) else None


def as_exact_number(value: str) -> Decimal | None:
    """Read a number for comparing, so that long ids and tiny p-values stay apart. Other text gives None."""
    return exact_value(value) if NUMBER.fullmatch(value) else None


def united(*parts: Iterable[tuple[str, str]]) -> Metadata:
    """Return the union of some metadata, sorted and without repeated pairs."""
    return tuple(sorted({pair for part in parts for pair in part}))


def prefixed(prefix: str, metadata: Metadata) -> Metadata:
    """Return the metadata with `prefix` and a dot before each attribute's name."""
    return tuple((f"{prefix}.{key}", value) for key, value in metadata)


def assigned(metadata: Metadata, key: str, *values: object) -> Metadata:
    """Return the metadata with these values in place of the attribute's old ones."""
    return united((pair for pair in metadata if pair[0] != key), ((key, str(value)) for value in values))


def partners(lefts: Sequence[LazySample], rights: Sequence[LazySample], by: Sequence[Attribute]) -> Iterator[list[int]]:
    """Yield, for each left sample, the numbers of the right ones that share a value of every attribute with it."""
    having: dict[tuple[Attribute, str], set[int]] = {}
    for number, right in enumerate(rights):
        for each in by:
            for value in each.values(right.metadata):
                having.setdefault((each, value), set()).add(number)
    for left in lefts:
        sharing = ({n for value in each.values(left.metadata) for n in having.get((each, value), ())} for each in by)
        yield sorted(set(range(len(rights))).intersection(*sharing))


def groups(samples: Sequence[LazySample], by: Sequence[Attribute]) -> list[list[int]]:
    """Group the samples by their values of the attributes, and return the sample numbers in each group.

    A sample that has none of the attributes is in no group. If no attribute is given, all form one group.
    """
    found: dict[tuple[frozenset[str], ...], list[int]] = {}
    for number, sample in enumerate(samples):
        if any(key := tuple(each.values(sample.metadata) for each in by)) or not by:
            found.setdefault(key, []).append(number)
    return [*found.values()]
