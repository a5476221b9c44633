"""What PGOR, PARALLEL and PARTGOR share: running the parts, and reading or writing them as one table."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gorpy.commands.binding import bind, call_of, runs_in_parts
from gorpy.commands.call import Call
from gorpy.commands.inputs import file_of, is_gor_dictionary, open_input
from gorpy.commands.output import write
from gorpy.commands.output._writing import link_to
from gorpy.dictionaries.folder import new_folder
from gorpy.errors import ParsingError, Place
from gorpy.formats.properties import meta_lines, properties
from gorpy.formats.request import STORED_ROWS
from gorpy.language.scanning import QUOTED, cut, nested_query
from gorpy.streams.context import Context, Subquery
from gorpy.streams.stream import Stream

WRITERS = r"(?i:write|binarywrite|tsvappend)\s"


class Part(NamedTuple):
    path: str  # of its stored rows
    number: int
    writer: str  # the last step, if that writes, with the placeholders filled in


def pipeline(source: str, steps: Sequence[Place]) -> tuple[str, str]:
    """The query of a part, and apart from that a last step that writes."""
    texts = [source, *(step.text for step in steps)]
    writer = texts.pop() if steps and re.match(WRITERS, texts[-1]) else ""
    return " | ".join(texts), writer


def run_parts(call: Call, queries: Sequence[Subquery]) -> list[tuple[str, list[str]]]:
    """Each one's path, and the chromosomes that it found."""
    written = Counter(step for query in queries for step in _inner_writers(query.text))
    for step, count in written.items():
        if count > 1:
            cure = "Make it the last step, or put a placeholder in the name that differs for every part."
            raise ParsingError(f"{count} parts would each replace the same file: {step}", cure)
    return [(entry.path, entry.chromosomes) for entry in call.context.stored(queries)]


def _inner_writers(text: str) -> set[str]:
    steps = re.findall(rf"{QUOTED}|[|(]\s*({WRITERS}(?:{QUOTED}|[^|)])*)", text)
    return {step.strip() for step in steps if step and not re.search(r"(?i)^tsvappend|\s-noheader\b", step)}


def nested_parts(call: Call, fills: Sequence[Callable[[str], str]]) -> list[Part]:
    """The nested query and the steps after it, once for each way of filling them in. It may start with PGOR."""
    from gorpy.commands.parallel.pgor import genome_parts

    query = nested_query(call.arguments[0])
    if query is None or not (own := cut(query, "|")):
        raise call.misuse("The argument must be a nested query.", call.arguments[0])
    if len(cut(query, ";")) > 1:
        raise call.misuse("The nested query cannot be a script. Put its CREATEs before this one.", query)
    steps = [*own[1:], *call.steps]
    if runs_in_parts(query):
        wholes = [Place.whole(fill(" | ".join(each.text for each in [own[0], *steps]))) for fill in fills]
        groups = genome_parts([call_of(call.context, whole) for whole in wholes])
        return [part._replace(number=number) for number, parts in enumerate(groups, 1) for part in parts]
    text, writer = pipeline(own[0].text, steps)
    stored = run_parts(call, [Subquery(fill(text)) for fill in fills])
    return [Part(path, n, fill(writer)) for n, ((path, _), fill) in enumerate(zip(stored, fills, strict=True), 1)]


def gathered(call: Call, parts: Sequence[Part]) -> Stream:
    """In GOR they are merged, and ties go to the earlier part. Parts that write one file are written together."""
    context, by_writer = call.context, dict[str, list[Part]]()
    for part in parts:
        by_writer.setdefault(part.writer, []).append(part)
    name = _relation(context, parts)
    is_genomic = not parts[0].path.endswith(STORED_ROWS)
    stream = open_input(context, Place.whole(name), is_genomic)
    stream.stored_at = context.path(name)
    if not parts[0].writer:
        return stream
    if not context.writes():
        bind(context, Place.whole(parts[0].writer), stream=stream)
        return stream
    if len(by_writer) == 1 and not (is_genomic and _write_folder(call, stream, parts)):
        stream.header.notes = stream.header.notes._replace(vcf=lambda: _vcf_header(call))
        written = bind(context, Place.whole(parts[0].writer), stream=stream)
        written.stored_at = written.stored_at or _relation_path(context, stream)
        return written
    if len(by_writer) > 1:
        source = "gor" if is_genomic else "nor"
        context.stored([Subquery(f"{source} {_relation(context, some)} | {step}") for step, some in by_writer.items()])
        stream.stored_at = _relation_path(context, stream)
    nothing = stream.derive(stream.header, [])
    nothing.stored_at = stream.stored_at
    return nothing


def _relation(context: Context, parts: Sequence[Part]) -> str:
    """A dictionary of the parts. Each has its range, so that a seek opens few of them."""
    if parts[0].path.endswith(STORED_ROWS):
        return context.listing("## LINE_FILTER = false\n" + "".join(f"{part.path}\n" for part in parts), ".nord")
    ranges = [properties(meta_lines(context.files, "the cache", part.path)).get("RANGE") for part in parts]
    lines = [f"{part.path}\t{part.number}\t{extent}\n" for part, extent in zip(parts, ranges, strict=True) if extent]
    return context.listing("## LINE_FILTER = false\n" + ("".join(lines) or f"{parts[0].path}\n"), ".gord")


def _relation_path(context: Context, stream: Stream) -> str:
    """Of a table with the stream's columns and no rows."""
    ending = ".gord" if stream.header.genomic else ".nord"
    return context.path(
        context.listing(f"## LINE_FILTER = false\n## COLUMNS = {','.join(stream.header.names)}\n", ending)
    )


def _write_folder(call: Call, stream: Stream, parts: Sequence[Part]) -> bool:
    """If the step writes one folder dictionary: a task for each of its files."""
    context, writer = call.context, call_of(call.context, Place.whole(parts[0].writer), stream)
    if writer.command is not write.COMMAND or writer.has("-f", "-r", "-t", "-noheader"):
        return False
    if not is_gor_dictionary(folder := write.target(writer)):
        return False
    kept = (name for name in writer.options if name not in ("-d", "-link", "-linkmeta"))
    options = " ".join(" ".join(dict.fromkeys([name, writer.options[name][0].text])) for name in kept)
    full = [part for part in parts if "RANGE" in properties(meta_lines(context.files, "the cache", part.path))]
    with new_folder(context.files, folder, stream.header.names, len(full)) as files:
        sources = (_relation(context, [part]) for part in full)
        names = (context.named(file.path) for file in files)
        context.stored([Subquery(f"gor {a} | write {options} {b}") for a, b in zip(sources, names, strict=True)])
    if word := writer.word("-link"):
        link_to(writer, file_of(context, word), folder)
    stream.stored_at = folder.path
    return True


def _vcf_header(call: Call) -> list[bytes]:
    """Stored parts have lost the ## lines of their VCF, so those are taken from the first one that the query names."""
    for name in re.findall(r"(?i)[^\s()'\"|]+\.(?:g?vcf(?:\.b?gz)?|bcf)(?![^\s)'\"|])", call.place.text):
        if call.context.files.find(call.context.path(name)):
            notes = open_input(call.context, Place.whole(name), True).header.notes
            return notes.vcf() if notes.vcf else [b""]
    return [b""]
