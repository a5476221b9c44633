"""Functions on the reference genome."""

from __future__ import annotations

import numpy as np

from gorpy.expressions.declaration import Function
from gorpy.expressions.rows import Rows, fail_where
from gorpy.kernels.cells import MOST_BYTES, Text, new_buffer
from gorpy.kernels.loci import find_runs
from gorpy.streams.arrays import Ints, bounds_of, spread


def reference_bases(rows: Rows, chromosomes: Text, firsts: Ints, lasts: Ints) -> Text:
    lengths = lasts - firsts + 1
    fail_where(
        (lengths < 0) | (lengths > MOST_BYTES), lambda row: f"There are no bases from {firsts[row]} to {lasts[row]}"
    )
    edges = bounds_of(lengths + 1)
    data = new_buffer(edges[-1])
    runs, _ = find_runs(chromosomes, firsts)
    for start, stop in zip(runs.tolist(), runs[1:].tolist(), strict=False):
        sequence = rows.context.genome.bases(chromosomes[start])
        offsets = np.arange(edges[start], edges[stop]) + spread(
            firsts[start:stop] - 1 - edges[start:stop], edges[start : stop + 1]
        )
        inside = (offsets >= 0) & (offsets < len(sequence))
        bases = data[edges[start] : edges[stop]]
        bases[:] = 0
        bases[inside] = sequence[offsets[inside]]
        bases[bases < ord("!")] = ord("N")
    data[edges[1:] - 1] = ord("\n")
    return Text(data, edges.astype(np.int32), rows.size)


FUNCTIONS = [
    Function(
        "REFBASE(chrom,i)",
        "The reference's base at position i; N outside the sequence.",
        "refbase(Chrom,Pos)",
        {"rows, text, int -> text": lambda rows, chromosomes, at: reference_bases(rows, chromosomes, at, at)},
    ),
    Function(
        "REFBASES(chrom,i,j)",
        "The reference's bases from position i to j, both included.",
        "refbases(Chrom,Pos-2,Pos+2)",
        {"rows, text, int, int -> text": reference_bases},
    ),
]
