"""Find the steps of a query's text that write or run something, and keep a cell from adding or redirecting one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from gorpy.commands.declaration import Command, Effect
from gorpy.commands.registry import find_command, first_command
from gorpy.errors import DataError, Span, excerpt
from gorpy.language.scanning import QUOTED, cut, unquoted
from gorpy.storage.paths import is_url

PLACEHOLDER = r"#\{(?!fork)[^{}]*\}|(?i:getvalue)\(.*"


class ScriptStep(NamedTuple):
    """One step of a query, at any depth. Its command is None if its first word names none."""

    command: Command | None
    span: Span


def steps_in(script: Span) -> Iterator[ScriptStep]:
    """Yield the steps of a script, with those of its nested queries and of TEE's branches."""
    for statement in cut(script, ";"):
        creation = re.match(r"(?i)create\s[^=]*=", statement.text)
        for step in cut(statement.part(creation.end()) if creation else statement, "|"):
            yield ScriptStep(first_command(step), step)
            for word in cut(step, " "):
                if word.text.startswith(("<(", ">(")) and word.text.endswith(")"):
                    yield from steps_in(word.part(2, len(word.text) - 1))


def effect_steps(script: Span) -> list[tuple[Command, Span]]:
    """List the steps that write a file or run a program."""
    return [(command, span) for command, span in steps_in(script) if command and command.effect is not Effect.NONE]


def calls_system(text: str) -> bool:
    return re.search(r"(?i)\bsystem\s*\(", re.sub(QUOTED, "", text)) is not None


def names_effect(cell: str) -> bool:
    """Say whether a cell would bring a step or a call with effects, wherever in a query it were pasted."""
    names = re.findall(r"[|;(=]\s*([a-zA-Z]\w*)[\s{]", cell)
    commands = filter(None, map(find_command, names))
    return any(each.effect is not Effect.NONE for each in commands) or bool(
        re.search(r"(?i)\b(system|eval)\s*\(", cell)
    )


def may_have_effects(script: Span, has_whitelist: bool) -> bool:
    """Say whether running this could change anything. What a report or a whitelisted name stands for could."""
    if effect_steps(script) or calls_system(script.text) or re.search(r"(?i)\.(yml|gorq)\b", script.text):
        return True
    return has_whitelist and any(step.command is None for step in steps_in(script))


def checked_filling(template: str, filled: str) -> str:
    """Return a query whose placeholders have been filled with cells, unless those add an effect or redirect a write."""
    if filled == template:
        return filled
    for before, after in zip_longest(effect_steps(Span.whole(template)), effect_steps(Span.whole(filled))):
        if before is None or after is None or before[0] is not after[0]:
            step = (after or before)[1].text
            raise DataError(f"A value from the data would make this a step of the query: {excerpt(step)}")
        if after[0].effect is Effect.WRITES:
            _check_words(cut(before[1], " "), cut(after[1], " "), after[1])
    return filled


def _check_words(before: list[Span], after: list[Span], step: Span) -> None:
    if len(before) != len(after) or any(
        new.text.startswith("-") != old.text.startswith("-") for old, new in zip(before, after, strict=True)
    ):
        problem = f"A value from the data would add words to this step, or take some away: {excerpt(step.text)}"
        raise DataError(problem, "Put the name in quotes.")
    for old, new in zip(map(_plain, before), map(_plain, after), strict=True):
        climbs = new.split("/").count("..") > old.split("/").count("..")
        # A placeholder that is the whole name asks the table for a path. Any other stands for a part of one.
        jumps = _is_absolute(new) and not _is_absolute(old) and not re.fullmatch(PLACEHOLDER, old)
        if climbs or jumps:
            problem = f"A value from the data would lead {excerpt(old)} out of its folder, to {excerpt(new)}."
            raise DataError(problem, "Change it with REPLACE.")


def _plain(word: Span) -> str:
    return unquoted(word.text)


def _is_absolute(path: str) -> bool:
    return path.startswith(("/", "file:")) or is_url(path)
