"""The LIFTOVER command, which moves rows to another genome build."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from gorpy.commands.call import Call
from gorpy.commands.common.alleles import ALT, REF
from gorpy.commands.declaration import Command
from gorpy.commands.inputs import open_input
from gorpy.data.arrays import Bools, Doubles, Ints, rows_where
from gorpy.data.batch import Batch
from gorpy.data.cells import cells_are, choose_cells
from gorpy.data.numbers import INTEGERS, as_integers
from gorpy.data.parts import Numbers, Part, print_numbers
from gorpy.errors import DataError
from gorpy.execution.stream import Stream
from gorpy.kernels.genomics.alleles import reverse_complement
from gorpy.kernels.text.cells import Text
from gorpy.kernels.text.characters import reverse
from gorpy.operators.join.intervals import IntervalShape, JoinSide
from gorpy.operators.join.sweep import Pairs, sweep_join
from gorpy.operators.sort.streams import sorted_all
from gorpy.plan.contract import ARGUMENTS, WATCHING, Order
from gorpy.plan.words import Option, Role

SHAPES = {"-seg": IntervalShape.SEG, "-snp": IntervalShape.SNP, "-var": IntervalShape.VAR, "-bam": IntervalShape.READ}
CHAIN_COLUMNS = ("qChrom", "qStart", "qStrand", "qScore")
READ_COLUMNS = ("SEQ", "QUAL", "CIGAR", "MPOS")
REVERSE_STRAND = 0x10  # in a read's Flag


class Moves(NamedTuple):
    """Rows, and where each goes."""

    rows: Batch
    chromosomes: Text
    starts: Ints
    stops: Ints
    strands: Text
    scores: Doubles
    status: bytes
    blocks: tuple[Ints, Ints]  # where the block that maps each row starts and stops, in the old build


def liftover(call: Call) -> Stream:
    """Map each row through the chain's blocks that hold it, append its old place and status, and sort."""
    schema, kinds = call.schema, [kind for kind in SHAPES if call.has(kind)]
    if len(kinds) > 1:
        raise call.misuse(f"{kinds[0]} and {kinds[1]} cannot be used together.")
    shape = SHAPES[kinds[0]] if kinds else IntervalShape.SEG
    chain = open_input(call.context, call.arguments[0], genomic=True)
    targets = call.named_columns(*CHAIN_COLUMNS, schema=chain.schema)
    turned = call.named_columns(*READ_COLUMNS) if call.has("-bam") else []
    if shape is IntervalShape.VAR:
        turned += [REF.column(call, schema), ALT.column(call, schema)]
    width = 3 if shape in (IntervalShape.SEG, IntervalShape.READ) else 2
    if len(schema) < max([width, *(column + 1 for column in turned)]):
        raise call.misuse(f"The input has too few columns to be read as {shape.value}.")
    side = JoinSide(shape, turned[0] if shape is IntervalShape.VAR else 2)

    def lifted(pairs: Pairs) -> Batch:
        moves = _moves(pairs, targets, call.has("-all"), shape)
        return Batch.concat([_moved(call, each, width, turned) for each in moves if each.rows.size])

    tasks = (
        partial(lifted, pairs)
        for each in sweep_join(call.stream, side, chain, JoinSide(IntervalShape.SEG))
        for pairs in each.pairs()
    )
    columns = [each.renamed("End") if at == 2 and call.has("-bam") else each for at, each in enumerate(schema.columns)]
    added = [*(each.header_name for each in columns[:width]), "qStrand", "liftoverStatus"]
    if call.has("-all"):
        added.append("score")
    names = [f"{call.text('-build') or 'hgold'}_{name}" for name in added]
    return sorted_all(call.stream.derive(schema.rebuilt([*columns, *names]), tasks))


def _moves(pairs: Pairs, targets: list[int], keeps_all: bool, shape: IntervalShape) -> tuple[Moves, Moves]:
    """Return the moves of the rows that a block maps, and those of the unmapped rows."""
    left, right, (chromosome, start, strand, score) = pairs.left, pairs.right, targets
    starts, stops = pairs.starts[pairs.lefts], pairs.stops[pairs.lefts]
    kept = rows_where((right.starts[pairs.rights] <= starts) & (stops <= right.stops[pairs.rights]))
    try:
        blocks = right.batch.take(pairs.rights[kept])
        scores, new_starts = blocks.doubles(score, "qScore"), blocks.integers(start, "qStart")
    except DataError as error:  # the row is not one of the input's
        raise DataError(error.problem, error.cure) from None
    if not keeps_all:
        best = np.full(left.size, -np.inf)
        np.fmax.at(best, pairs.lefts[kept], scores)
        chosen = rows_where(~(scores < best[pairs.lefts[kept]]))
        kept, blocks, scores, new_starts = kept[chosen], blocks.take(chosen), scores[chosen], new_starts[chosen]
    lefts, rights, starts, stops = pairs.lefts[kept], pairs.rights[kept], starts[kept], stops[kept]
    strands = blocks.text(strand)
    new_starts = new_starts + np.where(_is_reverse(strands), right.stops[rights] - stops, starts - right.starts[rights])
    firsts = new_starts + (shape is not IntervalShape.SEG)
    lasts, extents = new_starts + stops - starts, (right.starts[rights], right.stops[rights])
    mapped = Moves(left.take(lefts), blocks.text(chromosome), firsts, lasts, strands, scores, b"mapped", extents)
    lost = left.filter(np.bincount(lefts, minlength=left.size) == 0)
    zeros = np.zeros(lost.size, np.int64)
    no_strands, no_scores = Text.constant(b"", lost.size), np.zeros(lost.size)
    return mapped, Moves(lost, lost.text(0), zeros, zeros + 1, no_strands, no_scores, b"unmapped", (zeros, zeros))


def _is_reverse(strands: Text) -> Bools:
    return cells_are(strands, b"-")


def _moved(call: Call, moves: Moves, width: int, turned: list[int]) -> Batch:
    rows, is_reverse = moves.rows, _is_reverse(moves.strands)
    parts: dict[int, Part] = {0: moves.chromosomes, 1: Numbers(moves.starts)}
    if width == 3:
        parts[2] = Numbers(moves.stops)
    turns: list[Callable[[Text], Text]] = [reverse_complement, reverse_complement]
    if call.has("-bam"):
        turns = [reverse_complement, reverse, partial(reverse, by_operation=True)]
        mates = as_integers(rows.column(turned[3]))
        # The row does not say where a turned mate ends, or what maps one outside this block. For that, SAM has 0.
        is_unknown = is_reverse | (mates.values <= moves.blocks[0]) | (mates.values > moves.blocks[1])
        moved = print_numbers(np.where(is_unknown, 0, mates.values + moves.starts - rows.integers(1, "position")))
        parts[turned[3]] = choose_cells(mates.kinds & INTEGERS > 0, moved, rows.text(turned[3]))
        if (mismatches := call.schema.find("MD")) is not None:  # it spells the bases of the old strand
            parts[mismatches] = choose_cells(is_reverse, Text.constant(b"", rows.size), rows.text(mismatches))
        if (flag := call.schema.find("Flag")) is not None:
            flags = as_integers(rows.column(flag))
            is_flipped = is_reverse & (flags.kinds & INTEGERS > 0)
            parts[flag] = choose_cells(is_flipped, print_numbers(flags.values ^ REVERSE_STRAND), rows.text(flag))
    for column, turn in zip(turned, turns, strict=False):
        parts[column] = choose_cells(is_reverse, turn(rows.text(column)), rows.text(column))
    added = [*rows.between(0, width), moves.strands, Text.constant(moves.status, rows.size)]
    if call.has("-all"):
        added.append(Numbers(moves.scores))
    return rows.replaced(parts).append(*added)


COMMAND = Command(
    "LIFTOVER chain [options]",
    """Move rows to another genome build, and sort them.

    The chain is a GOR source with a row for each gapless block: its place in the old build in columns 1 to 3, and
    qChrom, qStart, qStrand and qScore. Of the blocks that hold all of a row, those with the best score map it. A row
    that none maps is kept, at position 0. The old position, the strand and the status are appended.

    Alleles keep their order, so genotypes keep their meaning. On the reverse strand an indel's shared base comes to
    lie after the change, which describes the same change; VARNORM with the new reference puts it in front.""",
    liftover,
    role=Role.GOR_STEP,
    arguments=(1, 1),
    options=[
        Option("-seg", "The rows are segments, which is the default."),
        Option("-snp", "They are positions."),
        Option(
            "-var", "They are variants. On the reverse strand, each allele that is a sequence is reverse-complemented."
        ),
        Option(
            "-bam", "They are reads. SEQ, QUAL, CIGAR and Flag are changed to suit. MPOS moves with its block, or is 0."
        ),
        Option("-all", "A row for every block that maps it, with the block's score."),
        Option("-build name", "The prefix of the new columns; hgold by default."),
        Option("-ref column", "With -var: by default REF, REFERENCE or column 3."),
        Option("-alt column", "With -var: by default ALT, CALL, ALLELE or column 4."),
    ],
    contract=WATCHING._replace(order=Order.UNKNOWN).reading(ARGUMENTS),
    examples=["gor -p chr1:1-400 #dbsnp# | select 1-4 | liftover chain.gor -var -build old"],
)
