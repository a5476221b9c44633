from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command, Option, Role
from gorpy.commands.inputs import open_input
from gorpy.commands.joins import join
from gorpy.commands.joins._layout import Layout
from gorpy.commands.joins._sides import check_keys, prefixed_names
from gorpy.commands.variants._alleles import ALT, REF
from gorpy.errors import ParsingError, ResourceError, shown
from gorpy.kernels.alleles import FARTHEST, NEEDS_REFERENCE, Variants, join_shares
from gorpy.kernels.bases import UNKNOWN_BASES
from gorpy.language.scanning import nested_query
from gorpy.streams.arrays import Ints, rows_where
from gorpy.streams.batch import Batch, Selection
from gorpy.streams.columns import Numbers
from gorpy.streams.genome import HOW_TO_GIVE
from gorpy.streams.header import Header
from gorpy.streams.overlaps import Meeting, Pairs, Shape, Side, meet
from gorpy.streams.resorting import sorted_within
from gorpy.streams.seeker import Through
from gorpy.streams.stream import Stream


def varjoin(call: Call) -> Stream:
    _check_options(call)
    left = call.stream
    right = open_input(call.context, call.arguments[0], genomic=True, source=call.text("-s"))
    matcher = Matcher(call, right.header)
    sides = matcher.sides()
    if len(sides[0].keys) != len(sides[1].keys):
        right = right.derive(right.header, [])  # lists of different lengths match nothing
    meetings = meet(left, sides[0], right, sides[1], 0 if matcher.span < 0 else max(matcher.span, 1))
    right_names = prefixed_names(call, right.header)
    if call.has("-ir"):
        rows = left.derive(Header(right_names, True), _matched_right_rows(meetings, matcher))
        return rows if matcher.is_normal else sorted_within(rows, 2 * FARTHEST)
    build: Callable[[Pairs], Batch]
    if call.has("-ic"):
        added, build = ["OverlapCount"], lambda pairs: pairs.left.append(Numbers(_counts(pairs)))
    elif call.has("-i", "-n"):
        added, build = [], lambda pairs: pairs.left.filter((_counts(pairs) == 0) == call.has("-n"))
    else:
        columns = [c for c in range(1, len(right_names)) if not (call.has("-r") and c in (1, *matcher.right))]
        added = [right_names[column] for column in columns]
        build = Layout(False, Selection(columns), call.cell("-e") if call.has("-l") else None).rows
    tasks = (
        partial(lambda found: build(matcher.matching(found)), pairs) for each in meetings for pairs in each.pairs()
    )
    return left.derive(
        left.header.changed(left.header.names + added), tasks, Through([left.seeker], 2, skippable=False)
    )


def _check_options(call: Call) -> None:
    check_keys(call)
    call.integer("-maxseg", 0, least=0)
    if (call.has("-ic") and call.has("-ir")) or (call.has("-ic", "-ir") and call.has("-l", "-i", "-n")):
        raise ParsingError("-ic and -ir cannot be used together, or with -l, -i or -n.", "", call.word("-ic", "-ir"))
    if call.has("-s") and nested_query(call.arguments[0]):
        raise ParsingError("-s cannot be used with a nested query.", "Give it to the GOR inside.", call.word("-s"))


class Matcher:
    """The sweep pairs rows that are near; this keeps the pairs that describe the same change."""

    def __init__(self, call: Call, right: Header) -> None:
        self._call, self._right_header = call, right
        if min(len(call.header), len(right)) < 4:
            raise call.misuse("Each side needs at least four columns: a chromosome, a position, ref and alt.")
        self.left = REF.column(call, call.header, "left"), ALT.column(call, call.header, "left")
        self.right = REF.column(call, right, "right"), ALT.column(call, right, "right")
        by_default = call.context.config.get("varjointype", "").lower() == "norm"
        self.is_normal = (call.has("-norm") or by_default) and not call.has("-nonorm")
        span = call.integer("-span", 100, 0, 1_000_000)
        self._least = max(call.integer("-as", 1, least=0), 1)
        # A negative span matches only identical rows.
        self.span = span if not self.is_normal else 0 if call.has("-as") else -1

    def sides(self) -> tuple[Side, Side]:
        call, shape = self._call, Shape.SNP if self.span < 0 else Shape.VAR
        left = Side(shape, self.left[0], call.columns("-xl"), call.has("-xcis"))
        keys, longest = call.columns("-xr", self._right_header), None if self.span < 0 else FARTHEST
        return left, Side(shape, self.right[0], keys, call.has("-xcis"), longest)

    def matching(self, pairs: Pairs) -> Pairs:
        if not len(pairs.lefts):
            return pairs
        left = Variants(pairs.starts + 1, *map(pairs.left.text, self.left))
        right = Variants(pairs.right.starts + 1, *map(pairs.right.batch.text, self.right))
        shares = np.concatenate(list(self._shares(pairs, left, right)))
        for pair in rows_where(shares == NEEDS_REFERENCE)[:1].tolist():
            rows = pairs.left.spanning()[pairs.lefts[pair]], pairs.right.batch.spanning()[pairs.rights[pair]]
            raise ResourceError(
                "Only a reference genome can tell whether these are one change, and there is none.\n"
                + "\n".join(f"    {shown(row)}" for row in rows),
                f"{HOW_TO_GIVE} Or give -norm, if both sides are normalised.",
            )
        kept = rows_where(shares >= self._least)
        return pairs._replace(lefts=pairs.lefts[kept], rights=pairs.rights[kept])

    def _shares(self, pairs: Pairs, left: Variants, right: Variants) -> Iterator[Ints]:
        genome, whole = self._call.context.genome, not self._call.has("-as")
        identical = self._least if self.is_normal else 1
        if self.span <= 0 or not genome.has_reference:
            yield join_shares(left, pairs.lefts, right, pairs.rights, UNKNOWN_BASES, self.span, whole, identical)
            return
        for name, *rows in pairs.left.loci.runs():
            chosen = slice(*pairs.lefts.searchsorted(rows))
            bases = genome.reference.bases(name)
            yield join_shares(
                left, pairs.lefts[chosen], right, pairs.rights[chosen], bases, self.span, whole, identical
            )


def _counts(pairs: Pairs) -> Ints:
    return np.bincount(pairs.lefts, minlength=pairs.left.size)


def _matched_right_rows(meetings: Iterator[Meeting], matcher: Matcher) -> Iterator[Batch]:
    for meeting in meetings:
        for pairs in map(matcher.matching, meeting.pairs()):
            firsts = np.sort(np.unique(pairs.rights, return_index=True)[1])
            if len(rows := meeting.window.use(pairs.rights[firsts])):
                yield pairs.right.batch.take(rows)


AS_IN_JOIN = ("-xl", "-xr", "-xcis", "-l", "-e", "-rprefix", "-i", "-n", "-ic", "-ir", "-stdin")
COMMAND = Command(
    "VARJOIN [options] file|<(query)",
    """Pair each variant with those of another source that describe the same change, however it is written.

    Letter case is ignored, and an alt cell may list alleles, separated by , / or |. After the left columns come the
    right ones from the second on. Insertions and deletions that are written in different places need a reference.""",
    varjoin,
    role=Role.GOR_STEP,
    arguments=(1, 1),
    options=[
        Option("-ref column", "The reference allele; by default REF, REFERENCE or column 3."),
        Option("-alt column", "The other alleles; by default ALT, CALL, ALLELE or column 4."),
        Option("-refl column", "-ref for the left side."),
        Option("-altl column", "-alt for the left side."),
        Option("-refr column", "-ref for the right side."),
        Option("-altr column", "-alt for the right side."),
        Option(
            "-norm", "Both sides are normalised, so only identical variants match. The config's varjointype sets it."
        ),
        Option("-nonorm", "They are not, which is the default."),
        Option("-span n", "How far apart two spellings may lie; 100 by default."),
        Option("-as n", "Lists of alleles match if they share n of them, which can be 1 or 2."),
        Option("-r", "Leave out the right side's position, ref and alt."),
        *(option for option in join.COMMAND.options if option.name in AS_IN_JOIN),
        Option("-s name", "The name of a right dictionary's source column."),
        Option("-maxseg n", "Accepted; it has no effect."),
        Option("-p range", "Accepted; it has no effect."),
    ],
    examples=[
        "gor #wgsvars# | varjoin -r -l -e novel #dbsnp# | top 3",
        "gor #wgsvars# | varjoin -norm -n #dbsnp# | group genome -gc PN -count",
    ],
)
