"""Programs and SQL statements that a project has given names, in the file of the config's gor.cmd.whitelist.file."""

from __future__ import annotations

import re

from gorpy.errors import DataError, Span
from gorpy.formats.base.context import FileContext
from gorpy.language.syntax import StepSyntax

KEY = "gor.cmd.whitelist.file"


def listed_steps(context: FileContext, step: StepSyntax) -> Span | None:
    """Return the steps that a step stands for, if it starts with such a name."""
    if not (file := context.config.get(KEY)):
        return None
    name, *words = (word.text for word in step.words)
    for number, line in enumerate(context.files.lines(file, context.path(file)), 1):
        if line.lower().split()[:1] == [name.lower()]:
            if not (found := re.fullmatch(r"\s*\S+([^\t]*)\t+\[(.*)\]\s*", line)):
                raise DataError(f"{file}, line {number}: write the name and its flags, a tab, and [the command].")
            text = found[2].strip() if "#{params}" in found[2] else found[2].strip() + " #{params}"
            return step.span.with_text(_steps(found[1].split(), text.replace("#{params}", " ".join(words))))
    return None


def _steps(flags: list[str], text: str) -> str:
    is_sql = text.lower().startswith("sql ")
    options = [flag for flag in flags if flag in (("-n",) if is_sql else ("-n", "-h", "-e"))]
    if value := next((flag[2:] for flag in flags if flag.startswith("-s")), ""):
        options += ["-db" if is_sql else "-s", value]
    if not is_sql:
        return f"cmd {' '.join(options)} {{{text}}}"
    if "-c" not in flags:
        return f"sql {' '.join(options)} {{{text[4:]}}}"
    steps = f"sql -n {' '.join(options)} {{{text[4:]}}} | select 2-"
    return steps if "-n" in flags else steps + " | togor"
