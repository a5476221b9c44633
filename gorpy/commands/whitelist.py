"""Programs and SQL statements that a project has given names, in the file of the config's gor.cmd.whitelist.file."""

from __future__ import annotations

import re

from gorpy.errors import DataError, Span
from gorpy.execution.context import Context
from gorpy.language.scanning import cut

KEY = "gor.cmd.whitelist.file"


def listed_steps(context: Context, step: Span) -> str | None:
    """What a step stands for, if it starts with such a name."""
    if not (file := context.config.get(KEY)):
        return None
    name, *words = (word.text for word in cut(step, " "))
    for number, line in enumerate(context.files.lines(file, context.path(file)), 1):
        if line.lower().split()[:1] == [name.lower()]:
            if not (found := re.fullmatch(r"\s*\S+([^\t]*)\t+\[(.*)\]\s*", line)):
                raise DataError(f"{file}, line {number}: write the name and its flags, a tab, and [the command].")
            text = found[2].strip() if "#{params}" in found[2] else found[2].strip() + " #{params}"
            return _steps(found[1].split(), text.replace("#{params}", " ".join(words)))
    return None


def _steps(flags: list[str], text: str) -> str:
    is_sql, value = text.lower().startswith("sql "), next((f[2:] for f in flags if f.startswith("-s")), "")
    options = [flag for flag in flags if flag in (("-n",) if is_sql else ("-n", "-h", "-e"))]
    options += ["-db" if is_sql else "-s", value] * bool(value)
    if is_sql and "-c" in flags:
        return f"sql -n {' '.join(options)} {{{text[4:]}}} | select 2-" + " | togor" * ("-n" not in flags)
    return f"{'sql' if is_sql else 'cmd'} {' '.join(options)} {{{text[4:] if is_sql else text}}}"
