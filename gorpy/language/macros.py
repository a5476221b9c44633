"""Aliases and DEFs: replacement of text, repeated until nothing changes."""

from __future__ import annotations

import re
from collections.abc import Mapping

from gorpy.errors import ParsingError, Span
from gorpy.language.scanning import QUOTED, closing_bracket, cut

MAX_CHARACTERS = 16 << 20
MAX_DEPTH = 100


def definition(statement: Span) -> tuple[str, str] | None:
    """Return the name and the text of a DEF statement, or None for any other statement."""
    if not re.match(r"def\s", statement.text, re.IGNORECASE):
        return None
    name, equals, text = statement.text[4:].partition("=")
    if not equals or not name.strip():
        raise ParsingError("A DEF needs a name, = and its text.", "Write: def #name# = text;", statement)
    return name.strip(), text.strip()


class Macros:
    """A set of aliases and DEFs, which can be expanded in query text.

    `definitions` maps each name, perhaps followed by ($1,$2...) or ($n), to its text. Names ignore case.
    """

    def __init__(self, definitions: Mapping[str, str]) -> None:
        self._plain: dict[str, str] = {}
        self._with_arguments: dict[str, dict[int | None, str]] = {}  # by their number; None for $n
        self._budget = MAX_CHARACTERS
        self._expanded: dict[str, str] = {}
        for signature, text in definitions.items():
            name, bracket, parameters = signature.lower().partition("($")
            if bracket:
                count = None if parameters == "n)" else parameters.count(",") + 1
                self._with_arguments.setdefault(name, {})[count] = text
            else:
                self._plain[name] = text

    def expand(self, text: str, active: tuple[str, ...] = ()) -> str:
        """Replace macros until the text stops changing. `active` names those being expanded, to detect a cycle."""
        for _ in range(MAX_DEPTH):
            expanded = self._expand_plain(self._expand_calls(text, active), active)
            if expanded == text:
                return text
            text = expanded
        raise ParsingError("The aliases and DEFs never stop expanding.", "Look for one that refers to itself.")

    def _expand_plain(self, text: str, active: tuple[str, ...]) -> str:
        lowered = text.lower()
        names = sorted((name for name in self._plain if name in lowered), key=len, reverse=True)
        patterns = [
            re.escape(name) if name[0] == name[-1] == "#" else rf"(?<![^\s,|(;]){re.escape(name)}(?![^\s,|);])"
            for name in names
        ]

        def replacement(found: re.Match[str]) -> str:
            name = found[0].lower()
            if name not in self._expanded:
                self._expanded[name] = self._enter(name, self._plain.get(name, found[0]), active)
            return self._charge(name, self._expanded[name])

        return re.sub("|".join(patterns), replacement, text, flags=re.IGNORECASE) if names else text

    def _expand_calls(self, text: str, active: tuple[str, ...]) -> str:
        lowered = text.lower()
        names = "|".join(re.escape(name) for name in self._with_arguments if name + "(" in lowered)
        pieces = []
        at = kept_from = 0
        while names and (found := re.compile(rf"{QUOTED}|(?<![\w#])({names})\(", re.IGNORECASE).search(text, at)):
            at = found.end()
            if found[1]:
                name = found[1].lower()
                inside = Span(text, at, closing_bracket(text, at - 1))
                if (body := self._fill(self._with_arguments[name], inside, active)) is not None:
                    pieces += [text[kept_from : found.start()], self._charge(name, self._enter(name, body, active))]
                    at = kept_from = inside.stop + 1
        return "".join([*pieces, text[kept_from:]])

    def _fill(self, bodies: dict[int | None, str], inside: Span, active: tuple[str, ...]) -> str | None:
        arguments = [self.expand(argument.text, active) for argument in cut(inside, ",", keep_empty=True)]
        if len(arguments) in bodies:
            return re.sub(
                rf"\$([1-{min(len(arguments), 9)}])", lambda n: arguments[int(n[1]) - 1], bodies[len(arguments)]
            )
        return bodies[None].replace("$n", self.expand(inside.text, active)) if None in bodies else None

    def _enter(self, name: str, text: str, active: tuple[str, ...]) -> str:
        if name in active or len(active) > MAX_DEPTH:
            raise ParsingError(f"The alias or DEF {name} refers to itself: {' -> '.join([*active, name])}.")
        return self.expand(text, (*active, name))

    def _charge(self, name: str, text: str) -> str:
        self._budget -= len(text) + 16
        if self._budget < 0:
            raise ParsingError(f"With {name}, the query expands to more than {MAX_CHARACTERS >> 20} MB of text.")
        return text
