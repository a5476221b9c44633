"""The BASES command, which gives a row for each base of each read."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command
from gorpy.commands.reads._reads import (
    KEYS,
    READ_LENGTH,
    Operations,
    Strings,
    in_text_order,
    operations_of,
    reference_text,
)
from gorpy.data.arrays import Ints, bounds_of
from gorpy.data.batch import Batch, Selection
from gorpy.data.cells import cells_are, choose_cells, in_case
from gorpy.data.parts import Numbers, Part
from gorpy.execution.stream import Stream
from gorpy.kernels.text.cells import Text
from gorpy.operators.explode import explode_tasks
from gorpy.plan.contract import BY_CHROMOSOME
from gorpy.plan.words import Option, Role

LETTERS = Text.of([bytes([code]) for code in range(128)])


def bases(call: Call) -> Stream:
    """Expand each read into its aligned, inserted and deleted bases, in genomic order."""
    cigar, sequence, quality = call.named_columns("Cigar", "SEQ", "QUAL")
    call.integer("-readlength", 1, 1, 1000)
    kept = call.distinct_columns("-gc")

    def expand(batch: Batch, found: Operations, *before: int) -> Iterable[Callable[[], Batch]]:
        operations, keys = found.only("MID"), Batch(batch.size, Selection(kept).parts(batch))
        letters, qualities = Strings(batch.text(sequence)), Strings(batch.text(quality))

        def build(rows: Ints, steps: Ints) -> Batch:
            each = operations.take(rows)
            positions, offsets = each.positions + steps - each.are("I"), each.offsets + steps
            chromosomes = batch.loci.chromosomes.take(each.reads)
            refs = reference_text(call.context.genome, chromosomes, positions, 1 - each.are("I"))
            read = in_case(letters.between(each.reads, offsets, 1 - each.are("D")), upper=True)
            read = choose_cells(
                cells_are(read, b"=") & each.are("M"), refs, read
            )  # SAM's sign for the reference's base
            parts: list[Part] = [chromosomes, Numbers(positions), refs, read, Numbers(offsets)]
            parts += [Numbers(qualities.qualities(each.reads, offsets)), LETTERS.take(each.letters)]
            return Batch(len(rows), [*parts, *keys.take(each.reads).parts])

        return explode_tasks(bounds_of(operations.lengths), 40 + keys.row_bytes(), build)

    names = ["Chrom", "Pos", "Ref", "Base", "ReadPos", "BaseQual", "MDI"]
    within = call.stream.seeker.overlapped()
    return in_text_order(
        call, [*names, *call.schema.pick(kept)], lambda batch: operations_of(batch, cigar, sequence), expand, within
    )


COMMAND = Command(
    "BASES [options]",
    """A row for each base of each read, and for each deleted base, in genomic order.

    It needs Cigar, SEQ and QUAL. MDI says whether the base is aligned, deleted or inserted. On a range of a BAM, CRAM
    or SAM file it sees all the reads that overlap the range, and gives only positions inside it.""",
    bases,
    role=Role.GOR_STEP,
    options=[KEYS, READ_LENGTH, Option("-count", "Accepted; it has no effect.")],
    contract=BY_CHROMOSOME._replace(needs_overlapping_reads=True),
    examples=["gor -p chr1:600 reads.bam | bases -gc QName"],
)
