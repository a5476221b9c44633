"""The SEQ command, which shows the reference around positions."""

from __future__ import annotations

import numpy as np

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command
from gorpy.data.arrays import Ints, spread
from gorpy.data.batch import Batch
from gorpy.data.cells import concat_cells
from gorpy.data.column_types import ColumnType
from gorpy.execution.stream import Stream
from gorpy.genome.build import read_bases
from gorpy.kernels.text.cells import Text
from gorpy.kernels.text.strings import cut
from gorpy.operators.explode import explode, max_batch_rows
from gorpy.plan.contract import ROW_WISE
from gorpy.plan.words import Option, Role


def seq(call: Call) -> Stream:
    """Append the reference's bases around each position, with the position's own base in brackets."""
    schema, genome = call.schema, call.context.genome
    flank, reference = call.integer("-l", 10, 0, 100_000_000), genome.reference
    columns = call.distinct_columns("-c") if call.has("-c") else [1]

    def around(batch: Batch, positions: Ints) -> Text:
        # A file of sizes may lack the chromosome, and the reference may hold only its beginning.
        loci = batch.loci
        stored = spread(np.array([reference.bases(name).size for name in loci.names]), loci.bounds)
        sizes = np.maximum(stored, genome.sizes_at(loci))
        firsts = np.maximum(positions - flank, 1)
        bases = read_bases(reference, batch.loci.chromosomes, firsts, np.minimum(positions + flank, sizes))
        is_inside = ((positions >= 1) & (positions <= sizes)).astype(np.int64)
        middle, lengths = np.maximum(positions - firsts, 0), bases.lengths()
        opening, closing = (Text.of([b"", mark]).take(is_inside) for mark in (b"(", b")"))
        before, after = cut(bases, 0 * middle, middle), cut(bases, middle + 1, lengths)
        return concat_cells(before, opening, cut(bases, middle, middle + 1), closing, after)

    def work(batch: Batch) -> Batch:
        return batch.append(*(around(batch, batch.integers(column, "position")) for column in columns))

    names = [f"refseq_{each.header_name}" for each in schema.pick(columns)] if call.has("-c") else ["refSeq"]
    max_rows = max_batch_rows(2 * flank * len(columns))
    stream = (
        explode(call.stream, schema, lambda batch: batch.cut(max_rows), len(schema)) if flank > 100 else call.stream
    )
    wider = schema.appended(names, [ColumnType.TEXT] * len(names) if schema.is_typed else None)
    return stream.transform(wider, work, len(schema))


COMMAND = Command(
    "SEQ [options]",
    "Append refSeq, the reference around each row's position, whose base stands in brackets.",
    seq,
    role=Role.GOR_STEP,
    options=[
        Option("-l n", "So many bases on each side; 10 by default."),
        Option("-c columns", "Around the positions in these columns instead, as refseq_Name."),
    ],
    contract=ROW_WISE,
    examples=["gor #dbsnp# | seq -l 5 | top 2"],
)
