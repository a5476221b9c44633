"""The CIGARSEGS command, which gives a row for each aligned block of each read."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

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
from gorpy.data.arrays import rows_where
from gorpy.data.batch import Batch, Selection
from gorpy.data.cells import concat_cells
from gorpy.data.parts import Numbers, Part
from gorpy.execution.stream import Stream
from gorpy.plan.contract import COUNTING, Order
from gorpy.plan.words import Option, Role


def cigarsegs(call: Call) -> Stream:
    """Expand each read into its aligned blocks, or with -seq into the bases of its blocks and insertions."""
    needed = ["Cigar", "SEQ"] if call.has("-seq") else ["Cigar"]
    cigar, *sequence = call.named_columns(*needed)
    call.integer("-readlength", 1, 1, 1000)
    kept = call.distinct_columns("-gc")

    def blocks(batch: Batch, found: Operations, reads_before: int, operations_before: int) -> Batch:
        rows = rows_where(found.are("M") | (found.are("I") & bool(sequence)))
        each = found.take(rows)
        chromosomes = batch.loci.chromosomes.take(each.reads)
        parts: list[Part]
        if sequence:
            inserted = each.are("I").astype(np.int64)
            anchors = reference_text(call.context.genome, chromosomes, each.positions - 1, inserted)
            bases = concat_cells(
                anchors, Strings(batch.text(sequence[0])).between(each.reads, each.offsets, each.lengths)
            )
            parts = [Numbers(each.positions - inserted), bases, Numbers(reads_before + each.reads + 1)]
        else:
            starts = each.positions - 1
            parts = [Numbers(starts), Numbers(starts + each.lengths), Numbers(operations_before + rows + 1)]
        return Batch(len(rows), [chromosomes, *parts, *Selection(kept).parts(batch.take(each.reads))])

    def expand(batch: Batch, found: Operations, *before: int) -> list[Callable[[], Batch]]:
        return [partial(blocks, batch, found, *before)]

    names = ["Chrom", *(["Pos", "Seq"] if sequence else ["bpStart", "bpStop"]), "ID"]
    return in_text_order(
        call, [*names, *call.schema.pick(kept)], lambda batch: operations_of(batch, cigar, *sequence), expand
    )


COMMAND = Command(
    "CIGARSEGS [options]",
    "A segment for each aligned block of each read, in genomic order. ID counts the CIGAR operations of all the reads.",
    cigarsegs,
    role=Role.GOR_STEP,
    options=[
        Option("-seq", "Give the bases of each block and insertion instead, with the read's number as ID."),
        KEYS,
        READ_LENGTH,
    ],
    contract=COUNTING._replace(needs_order=True, order=Order.UNKNOWN),
    examples=["gor reads.bam | cigarsegs -gc Cigar | top 3"],
)
