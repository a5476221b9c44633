"""The SED command, which replaces the matches of a regular expression."""

from __future__ import annotations

import re

from gorpy.commands.call import Call, word_text
from gorpy.commands.declaration import Command
from gorpy.data.batch import Batch
from gorpy.errors import ParsingError, Span
from gorpy.execution.stream import Stream
from gorpy.expressions.patterns import Pattern, Template, pattern_of
from gorpy.plan.contract import ROW_WISE
from gorpy.plan.words import Option


def sed(call: Call) -> Stream:
    """Replace the pattern's matches in each cell of the -c columns, or of all but the chromosome and position."""
    schema, pattern = call.schema, pattern_of(word_text(call.arguments[0]), call.has("-i"))
    template = _template(call.arguments[1], pattern)
    columns = set(call.columns("-c") if call.has("-c") else range(len(schema))) - set(range(schema.fixed))

    def work(batch: Batch) -> Batch:
        return batch.replaced({each: pattern.replace(batch.text(each), template, call.has("-f")) for each in columns})

    edited = (each.rewritten() if at in columns else each for at, each in enumerate(schema.columns))
    return call.stream.transform(schema.with_columns(edited, clean=False), work, min(columns, default=len(schema)))


def _template(word: Span, pattern: Pattern) -> Template:
    parts: list[str | int] = []
    groups = pattern.python.groups
    for found in re.finditer(r"\$([0-9]{1,9})|\$\{(\w+)\}|\\(.)|([^$\\]+)|.", word_text(word)):
        digits, name, plain = found[1], found[2], found[3] or found[4]
        if digits and int(digits[0]) <= groups:  # as many digits count as still name a group
            length = max(length for length in range(1, len(digits) + 1) if int(digits[:length]) <= groups)
            parts += [int(digits[:length]), digits[length:]]
        elif name in pattern.python.groupindex:
            parts.append(pattern.python.groupindex[name])
        elif plain and "\t" not in plain:
            parts.append(plain)
        else:
            cure = (
                r"$1 and ${name} must be groups of the pattern, \$ is a dollar sign, and a tab cannot stand in a cell."
            )
            raise ParsingError(f"Cannot use {found[0]} in the replacement.", cure, word)
    return parts


COMMAND = Command(
    "SED pattern replacement [options]",
    """Replace each match of a regular expression, cell by cell. In GOR the first two columns never change.

    In the replacement, $1 and ${name} are groups, $0 is the match, and a backslash makes the next character plain.""",
    sed,
    arguments=(2, 2),
    options=[
        Option("-c columns", "Only in these columns."),
        Option("-i", "Ignore case."),
        Option("-f", "Only the first match in each cell."),
    ],
    contract=ROW_WISE,
    examples=[r"gor #genes# | sed 'DEMO(\d+)' 'gene-$1' -c Gene_Symbol | top 2"],
)
