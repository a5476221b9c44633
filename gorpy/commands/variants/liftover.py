"""The LIFTOVER command, which moves rows to another genome build."""

from __future__ import annotations

from functools import partial

import numpy as np

from gorpy.commands.call import Call
from gorpy.commands.common.alleles import ALT, REF
from gorpy.commands.declaration import Command
from gorpy.commands.inputs import open_input
from gorpy.commands.variants._lifting import (
    READ_COLUMNS,
    Changes,
    Moves,
    feature_changes,
    has_far_partner,
    read_changes,
    strand_changes,
    variant_changes,
    without_old_build,
)
from gorpy.data.arrays import rows_where
from gorpy.data.batch import Batch
from gorpy.data.cells import cells_are
from gorpy.data.columns import ColumnRole
from gorpy.data.parts import Numbers
from gorpy.data.schema import Geometry
from gorpy.errors import DataError
from gorpy.execution.stream import Stream
from gorpy.genome.footprints import SEGMENTS, Footprint, IntervalShape, footprint_of
from gorpy.genome.roles import VariantFields, column_for
from gorpy.kernels.text.cells import Text
from gorpy.operators.join.intervals import JoinSide
from gorpy.operators.join.sweep import Pairs, sweep_join
from gorpy.operators.sort.streams import sorted_all
from gorpy.plan.contract import ARGUMENTS, WATCHING, Order
from gorpy.plan.words import Option, Role

SHAPES = {"-seg": IntervalShape.SEG, "-snp": IntervalShape.SNP, "-var": IntervalShape.VAR, "-bam": IntervalShape.READ}
CHAIN_COLUMNS = ("qChrom", "qStart", "qStrand", "qScore")
MAPPED, UNMAPPED = b"mapped", b"unmapped"


def liftover(call: Call) -> Stream:
    """Map each row through the chain's blocks that hold it, append its old place and status, and sort."""
    schema, footprint = call.schema, _footprint(call)
    chain = open_input(call.context, call.arguments[0], genomic=True)
    targets = call.named_columns(*CHAIN_COLUMNS, schema=chain.schema)
    stop_columns = [footprint.column] if footprint.shape in (IntervalShape.SEG, IntervalShape.READ) else []
    fields, strand = _variant_fields(call, footprint), column_for(schema, ColumnRole.STRAND)
    if footprint.fields:
        footprint = footprint._replace(fields=fields)

    def moved(moves: Moves) -> Batch:
        changes: Changes = {0: moves.chromosomes, 1: Numbers(moves.positions)}
        changes |= {column: Numbers(moves.stops) for column in stop_columns}
        if footprint.shape is IntervalShape.READ:
            changes |= read_changes(moves, schema)
        if moves.status == MAPPED:
            if fields:
                changes |= variant_changes(moves, fields)
            elif footprint.shape is IntervalShape.SEG:
                changes |= feature_changes(moves, schema)
            if strand is not None:
                changes |= strand_changes(moves, strand)
        rows = moves.rows
        added = [*map(rows.column, [0, 1, *stop_columns]), moves.strands, Text.constant(moves.status, rows.size)]
        if call.has("-all"):
            added.append(Numbers(moves.scores))
        return rows.replaced(changes).append(*added)

    def lifted(pairs: Pairs) -> Batch:
        moves = _moves(pairs, targets, call.has("-all"), footprint)
        return Batch.concat([moved(each) for each in moves if each.rows.size])

    chunks = sweep_join(call.stream, JoinSide(footprint), chain, JoinSide(SEGMENTS))
    tasks = (partial(lifted, pairs) for each in chunks for pairs in each.pairs())
    columns = [schema.columns[0]._replace(is_edited=True), *schema.columns[1:]]  # the header may lack the new contigs
    if call.has("-bam"):
        columns[footprint.column] = columns[footprint.column].renamed("End")
    added = [*(columns[at].header_name for at in [0, 1, *stop_columns]), "qStrand", "liftoverStatus"]
    if call.has("-all"):
        added.append("score")
    names = [f"{call.text('-build') or 'hgold'}_{name}" for name in added]
    moved_schema = schema.rebuilt([*columns, *names]).with_info(without_old_build(schema.info))
    return sorted_all(call.stream.derive(moved_schema, tasks))


def _footprint(call: Call) -> Footprint:
    """Work out what the rows cover, from the option that gives their kind and from their schema."""
    schema, kinds = call.schema, [kind for kind in SHAPES if call.has(kind)]
    if len(kinds) > 1:
        raise call.misuse(f"{kinds[0]} and {kinds[1]} cannot be used together.")
    shape = SHAPES[kinds[0]] if kinds else IntervalShape.SEG
    if shape is IntervalShape.READ:
        call.named_columns(*READ_COLUMNS)
    is_vcf = schema.info.geometry is Geometry.VARIANT and schema.find_role(ColumnRole.REF) is not None
    if shape is IntervalShape.SNP and is_vcf:  # its position alone would leave its alleles and its END false
        shape = IntervalShape.VAR
    footprint = footprint_of(schema, shape, REF.named(call, schema) if shape is IntervalShape.VAR else None)
    if shape is not IntervalShape.SNP and len(schema) <= footprint.column:
        raise call.misuse(f"The input has too few columns to be read as {shape.value}.")
    return footprint


def _variant_fields(call: Call, footprint: Footprint) -> VariantFields | None:
    if footprint.shape is not IntervalShape.VAR:
        return None
    schema = call.schema
    alt = ALT.named(call, schema)
    if alt is None and schema.info.geometry is None:
        alt = ALT.usual
        if len(schema) <= alt:
            raise call.misuse("The input has too few columns to be read as var.")
    return VariantFields.of(schema, footprint.column, alt)


def _moves(pairs: Pairs, targets: list[int], keeps_all: bool, footprint: Footprint) -> tuple[Moves, Moves]:
    """Return the moves of the rows that a block maps, and those of the unmapped rows."""
    left, right, (chromosome, start, strand, score) = pairs.left, pairs.right, targets
    starts, stops = pairs.starts[pairs.lefts], pairs.stops[pairs.lefts]
    kept = rows_where((right.starts[pairs.rights] <= starts) & (stops <= right.stops[pairs.rights]))
    if footprint.fields:
        kept = kept[~has_far_partner(left, footprint.fields)[pairs.lefts[kept]]]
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
    new_starts = new_starts + np.where(
        cells_are(strands, b"-"), right.stops[rights] - stops, starts - right.starts[rights]
    )
    firsts = new_starts + (footprint.shape is not IntervalShape.SEG)
    lasts, extents = new_starts + stops - starts, (right.starts[rights], right.stops[rights])
    mapped = Moves(left.take(lefts), blocks.text(chromosome), firsts, lasts, strands, scores, MAPPED, extents)
    lost = left.filter(np.bincount(lefts, minlength=left.size) == 0)
    zeros = np.zeros(lost.size, np.int64)
    no_strands, no_scores = Text.constant(b"", lost.size), np.zeros(lost.size)
    return mapped, Moves(lost, lost.text(0), zeros, zeros + 1, no_strands, no_scores, UNMAPPED, (zeros, zeros))


COMMAND = Command(
    "LIFTOVER chain [options]",
    """Move rows to another genome build, and sort them.

    The chain is a GOR source with a row for each gapless block: its place in the old build in columns 1 to 3, and
    qChrom, qStart, qStrand and qScore. Of the blocks that hold all of a row, those with the best score map it. A row
    that none maps is kept, at position 0. The old position, the strand and the status are appended.

    A VCF's records and a BAM's reads need no option. END moves with its record, and so do a BED's thick part, blocks
    and peak. A strand column is turned with its row. The header loses the old build's lengths.

    Alleles keep their order, so genotypes keep their meaning. On the reverse strand an indel's shared base comes to
    lie after the change, which describes the same change; VARNORM with the new reference puts it in front. A record
    that reaches beyond its REF gets the REF N there. A breakend's ALT is not changed, and one whose END names its
    partner is unmapped.""",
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
