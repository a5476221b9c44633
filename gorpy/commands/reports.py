"""Expand a call of a .yml report, or of a .gorq file of steps, into query text."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from gorpy.commands.context import QueryContext
from gorpy.errors import DataError, ParsingError, Scalar, Span, excerpt, suggestion
from gorpy.language.macros import MAX_CHARACTERS
from gorpy.language.parameters import TOKEN, items_of, parameter_of
from gorpy.language.placeholders import escaped
from gorpy.language.scanning import QUOTED, cut, unquoted
from gorpy.language.syntax import report_call
from gorpy.language.templates import render_template

VALUE_CHARACTERS = 64  # what a value counts for beside its text
Report = dict[str, Any]


class Missing(dict[str, str]):
    """Stands for a required argument that was not given. That is an error only in a template that uses it."""

    def __init__(self, fail: Callable[[], str]) -> None:
        self._fail = fail

    def get(self, key: str, default: object = None) -> str:
        """Fail, since the template has asked for the argument's value."""
        return self._fail()


def expanded(context: QueryContext, word: Span) -> Span:
    """Return the query, or the steps, that a call of a report stands for. Whatever that names is then allowed."""
    found = report_call(word)
    if not found:
        raise ParsingError("This is not a call of a report.", "Write file.yml(name=value,...).", word)
    context.allow_report(word)
    texts = HeldTexts(word)
    script = texts.restored(context.with_aliases(_rendered(context, word, found, texts)))
    context.allow_all_in(script)
    return script


class HeldTexts:
    """Carries the values of parameters through a template, which could otherwise paste them in as syntax.

    A number or a plain word goes in as it is. Any other text goes in as a placeholder.
    """

    def __init__(self, call: Span) -> None:
        self._call = call
        self._texts: dict[str, str] = {}

    def spelt_out(self, arguments: str) -> str:
        """Write the parameters in the arguments of a call as if they had been typed there."""

        def spelling(value: Scalar) -> str:
            if isinstance(value, str) and not re.fullmatch(r"\w[\w.]*", value):
                self._texts[name := f"argument_{len(self._texts)}"] = value
                value = f"#{{{name}}}"
            return f"'{value}'" if isinstance(value, str) else str(value)

        def replacement(token: re.Match[str]) -> str:
            value = parameter_of(self._call.with_text(token[0]))
            return token[0] if value is None else ",".join(map(spelling, items_of(value)))

        return re.sub(TOKEN, replacement, arguments)

    def restored(self, text: str) -> Span:
        """Put the texts in for their placeholders: escaped inside quotes, and as parameters again outside."""
        pattern = rf"#\{{({'|'.join(self._texts)})\}}"

        def replacement(token: re.Match[str]) -> str:
            if token[1]:
                return "$" + token[1]
            return re.sub(pattern, lambda inner: escaped(self._texts[inner[1]], token[0][0]), token[0])

        text = re.sub(rf"{QUOTED}|{pattern}", replacement, text) if self._texts else text
        return Span(text, 0, len(text), tuple(self._texts.items()))


def _rendered(context: QueryContext, word: Span, found: re.Match[str], texts: HeldTexts) -> str:
    file, name = found[1], found[2] or ""
    items = texts.spelt_out(found[4]).split("&") if found[4] else _items(texts.spelt_out(found[3] or ""))
    given = {key.strip(): _plain(value) for key, equals, value in (item.partition("=") for item in items) if equals}
    bare = [item.strip() for item in items if "=" not in item and item.strip()]
    text = "\n".join(context.files.lines(file, context.path(file)))
    if file.lower().endswith(".gorq"):
        return re.sub(r"\$\{(\w+)\}", lambda each: _given(given, each[1], word), text)
    name = bare.pop(0) if found[4] and bare and not name else name
    report, key = _report(file, text, name, word), bare[0] if bare else "query"
    if not isinstance(report.get(key), str):
        raise ParsingError(f"The report in {file} has no entry {key}.", "", word)
    names = {"gor": partial(_result, context, texts), **_arguments(context, report, given, word)}
    query = render_template(report[key], names, file)
    if (wanted := given.get("perspective")) is not None:
        query += _perspective(report, wanted, word, partial(render_template, names=names, file=file))
    return query


def _items(text: str) -> list[str]:
    """Cut at commas outside quotes, round brackets and square ones."""
    items: list[str] = []
    for piece in cut(Span.whole(text), ","):
        bare = re.sub(QUOTED, "", items[-1]) if items else ""
        items.append(f"{items.pop()},{piece.text}" if bare.count("[") > bare.count("]") else piece.text)
    return items


def _plain(value: str) -> str:
    """Take the quotes off a value, or the brackets off a list. The items of a list keep their own quotes."""
    value = value.strip()
    if re.fullmatch(rf"\[(.*,.*|\s*({QUOTED})\s*)\]", value):
        return ",".join(item.text for item in cut(Span.whole(value[1:-1]), ",", keep_empty=True))
    return value[1:-1] if re.fullmatch(r"'(?:[^'\\]|\\.)*'", value) else value


def _given(given: dict[str, str], name: str, word: Span) -> str:
    if name not in given:
        raise ParsingError(f"The argument {name} is missing.", f"Give it as {name}=value.", word)
    return given[name]


def _report(file: str, text: str, name: str, word: Span) -> Report:
    import yaml

    try:
        reports = yaml.load(text, yaml.BaseLoader)  # every value is text, as it is written
    except (yaml.YAMLError, RecursionError) as error:
        raise DataError(f"{file} is not YAML: {' '.join(str(error).split())[:300]}") from error
    _check_size(file, reports)
    named = {key: each for key, each in reports.items() if isinstance(each, dict)} if isinstance(reports, dict) else {}
    if not named:
        raise DataError(f"{file} holds no report.", "It must map a name to its query and arguments.")
    spellings = {key.lower(): key for key in named}
    if name.strip() and name.strip().lower() not in spellings:
        cure = suggestion(name.strip(), named) + f"Its reports are: {', '.join(sorted(named)[:40])}"
        raise ParsingError(f"{file} has no report {name.strip()}.", cure, word)
    report: Report = named[spellings.get(name.strip().lower(), min(named))]
    for key in ("arguments", "perspectives"):
        entries = report.setdefault(key, []) or []
        if not isinstance(entries, list) or not all(
            isinstance(e, dict) and isinstance(e.get("name"), str) for e in entries
        ):
            raise DataError(f"In {file}, {key} must be a list of entries that each have a name.", "", word)
    return report


def _check_size(file: str, reports: object) -> None:
    """Refuse a report that stands for too much. YAML's aliases can make a small file stand for any amount."""
    waiting, room = [reports], MAX_CHARACTERS
    while waiting:
        value = waiting.pop()
        inner = [*value.values()] if isinstance(value, dict) else value if isinstance(value, list) else []
        waiting += inner
        if (room := room - (len(value) if isinstance(value, str) else VALUE_CHARACTERS * len(inner))) < 0:
            raise DataError(f"{file} stands for more than {MAX_CHARACTERS >> 20} MB.", "Do its aliases repeat?")


def _arguments(context: QueryContext, report: Report, given: dict[str, str], word: Span) -> dict[str, dict[str, str]]:
    declared = {entry["name"]: entry for entry in report["arguments"]}
    for name in given:
        if name not in declared and name != "perspective":
            cure = suggestion(name, declared) + f"Its arguments are: {', '.join(declared) or 'none'}"
            raise ParsingError(f"The report has no argument {name}.", cure, word)
    return {name: _argument(context, entry, given, word) for name, entry in declared.items()}


def _argument(context: QueryContext, entry: Report, given: dict[str, str], word: Span) -> dict[str, str]:
    default = entry.get("default", "")
    default = ",".join(map(str, default)) if isinstance(default, list) else str(default)
    value = raw = given.get(entry["name"], default)
    if not raw and entry["name"] not in given and str(entry.get("optional")).lower() not in ("true", "yes"):
        return Missing(partial(_given, given, entry["name"], word))
    if entry.get("type") == "number" and raw and not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", raw):
        raise ParsingError(f"The argument {entry['name']} must be a number, but is '{excerpt(raw)}'.", "", word)
    if entry.get("type") == "pn_lists_entries" and raw and context.files.is_file(context.path(raw)):
        lines = (line.strip() for line in context.files.lines(raw, context.path(raw)))
        value = ",".join(_quoted(line) for line in lines if line and not line.startswith("#"))
    patterns = entry["format"] if isinstance(entry.get("format"), dict) else {}
    if value and "values" in patterns:
        is_bare = str(entry.get("quoted", patterns.get("quoted"))).lower() == "false"
        listed = (each[0].strip() for each in re.finditer(rf"\s*(?:{QUOTED})\s*(?=,|$)|[^,]+", value))
        items = (item if is_bare else _quoted(unquoted(item)) for item in listed)
        value = str(patterns["values"]).replace("%s", ",".join(items))
    value = value or str(patterns.get("empty", ""))
    return {key: text for key, text in {"val": value, "value": value, "raw": raw}.items() if text}


def _quoted(text: str) -> str:
    return "'" + escaped(text, "'") + "'"


def _perspective(report: Report, wanted: str, word: Span, render: partial[str]) -> str:
    for entry in report["perspectives"]:
        if entry["name"].lower() == wanted.lower():
            condition = render(str(entry.get("filter", ""))).strip()
            return f" | where {condition}" if condition else ""
    cure = suggestion(wanted, [entry["name"] for entry in report["perspectives"]]).strip()
    raise ParsingError(f"The report has no perspective {wanted}.", cure, word)


def _result(context: QueryContext, texts: HeldTexts, query: str, form: str = "string") -> object:
    """Run gor() in a template, and return its rows as the lines of one text, as a number or as a list."""
    with context.scope():
        context.allow_all_in(script := texts.restored(context.with_aliases(query)))
        batches = context.query(script).batches()
        rows = [os.fsdecode(row) for batch in batches for row in batch.printed_rows().values()]
    for row in rows:  # they become a part of the query's text
        if context.planner.names_effect(row):
            raise DataError(f"A row of gor() in a report would write or run something: {excerpt(row)}")
    if form not in ("string", "number", "list"):
        raise ValueError(f'gor() gives a "string", a "number" or a "list", not a "{form}"')
    return rows if form == "list" else float("".join(rows[:1])) if form == "number" else "\n".join(rows)
