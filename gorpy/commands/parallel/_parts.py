"""What PGOR, PARALLEL and PARTGOR share: cutting a query into parts, and running them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gorpy.commands.binding import call_of, runs_in_parts
from gorpy.commands.call import Call
from gorpy.commands.declaration import Effect
from gorpy.commands.effects import effect_steps
from gorpy.commands.registry import first_command
from gorpy.errors import ParsingError, Span
from gorpy.execution.context import Subquery
from gorpy.language.scanning import cut, nested_query
from gorpy.storage.cache import CacheEntry
from gorpy.storage.files import changed_error


class StoredPart(NamedTuple):
    path: str  # of its stored rows
    number: int
    writer: str  # the last step, if that writes, with the placeholders filled in


def pipeline(source: str, steps: Sequence[Span]) -> tuple[str, str]:
    """The query of a part, and apart from that a last step that writes."""
    texts = [source, *(step.text for step in steps)]
    last = first_command(steps[-1]) if steps else None
    writer = texts.pop() if last and last.effect is Effect.WRITES else ""
    return " | ".join(texts), writer


def run_parts(call: Call, queries: Sequence[Subquery], earlier: Sequence[CacheEntry] = ()) -> list[CacheEntry]:
    """Run the parts side by side. `earlier` are those of the same query that have been run already."""
    written = Counter(step for query in queries for step in _inner_writers(query.text))
    for step, count in written.items():
        if count > 1:
            cure = "Make it the last step, or put a placeholder in the name that differs for every part."
            raise ParsingError(f"{count} parts would each replace the same file: {step}", cure)
    entries = call.context.stored(queries)
    _check_same_inputs([*earlier, *entries])
    return entries


def _inner_writers(text: str) -> set[str]:
    """Find the steps that replace a file."""
    return {
        span.text
        for command, span in effect_steps(Span.whole(text))
        if command.effect is Effect.WRITES and command.name != "TSVAPPEND" and "-append" not in span.text.split()
    }


def _check_same_inputs(entries: Sequence[CacheEntry]) -> None:
    """Each part opens its files for itself, so one that was replaced meanwhile would give rows of both versions."""
    outputs = {path for entry in entries for path in entry.outputs}
    versions: dict[str, str] = {}
    for entry in entries:
        for path, version in entry.inputs.items():
            if version and path not in outputs and versions.setdefault(path, version) != version:
                raise changed_error(path)


def nested_parts(call: Call, fills: Sequence[Callable[[str], str]]) -> list[StoredPart]:
    """The nested query and the steps after it, once for each way of filling them in. It may start with PGOR."""
    from gorpy.commands.parallel.pgor import genome_parts

    query = nested_query(call.arguments[0])
    if query is None or not (own := cut(query, "|")):
        raise call.misuse("The argument must be a nested query.", call.arguments[0])
    if len(cut(query, ";")) > 1:
        raise call.misuse("The nested query cannot be a script. Put its CREATEs before this one.", query)
    steps = [*own[1:], *call.steps]
    if runs_in_parts(query):
        wholes = [Span.whole(fill(" | ".join(each.text for each in [own[0], *steps]))) for fill in fills]
        groups = genome_parts([call_of(call.context, whole) for whole in wholes])
        return [part._replace(number=number) for number, parts in enumerate(groups, 1) for part in parts]
    text, writer = pipeline(own[0].text, steps)
    stored = run_parts(call, [Subquery(fill(text)) for fill in fills])
    return [
        StoredPart(entry.path, n, fill(writer)) for n, (entry, fill) in enumerate(zip(stored, fills, strict=True), 1)
    ]
