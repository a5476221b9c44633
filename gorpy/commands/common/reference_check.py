"""Check rows against the reference genome, and do with those that it contradicts what -badref says."""

from __future__ import annotations

import numpy as np

from gorpy.commands.call import Call
from gorpy.data.arrays import Bools, Ints, spread
from gorpy.data.batch import Batch
from gorpy.data.loci import format_locus
from gorpy.errors import ParsingError, RowError, excerpt
from gorpy.genome.build import Reference
from gorpy.kernels.genomics.alleles import ref_mismatches
from gorpy.plan.words import Option

BAD_REF = Option(
    "-badref error|keep|drop",
    "What to do with a row that the reference contradicts, or whose chromosome it lacks. By default it is an error.",
)
CHOICES = ("error", "keep", "drop")
HOW_TO_GO_ON = "To go on all the same, give -badref keep or -badref drop."
MAX_SHOWN_BASES = 50


class ReferenceCheck:
    """A check that finds the rows which do not fit the reference. `action` is the value of -badref."""

    def __init__(self, call: Call) -> None:
        self._genome = call.context.genome
        self.action = call.text("-badref") or "error"
        if self.action not in CHOICES:
            raise ParsingError(f"-badref must be error, keep or drop, and not {self.action}.", "", call.word("-badref"))

    @property
    def _reference(self) -> Reference:
        return self._genome.reference

    def variants(self, batch: Batch, ref: int, alt: int) -> tuple[Batch, Bools]:
        """Check the variants in these columns, and return the rows to go on with and which of them fit."""
        positions, refs, alts = batch.loci.positions, batch.text(ref), batch.text(alt)
        is_bad = np.empty(batch.size, np.bool_)
        for name, start, stop in batch.loci.runs():
            cells = refs.slice(start, stop), alts.slice(start, stop)
            is_bad[start:stop] = ref_mismatches(positions[start:stop], *cells, self._reference.bases(name))
        if self.action == "error" and is_bad.any():
            raise self.misfit(batch, int(is_bad.argmax()), ref)
        if self.action == "drop":
            batch = batch.filter(~is_bad)
            return batch, np.ones(batch.size, np.bool_)
        return batch, ~is_bad

    def reads(self, batch: Batch) -> Bools:
        """Tell which reads to go on with. One fits if it starts within a chromosome of the reference."""
        loci = batch.loci
        sizes: Ints = spread(np.array([self._reference.bases(name).size for name in loci.names]), loci.bounds)
        is_bad: Bools = (sizes == 0) | (loci.positions > sizes)
        if self.action == "error" and is_bad.any():
            raise self.misfit(batch, int(is_bad.argmax()))
        return ~is_bad if self.action == "drop" else np.ones(batch.size, np.bool_)

    def misfit(self, batch: Batch, row: int, ref: int | None = None) -> RowError:
        """Make the error for a row that does not fit. `ref` is its column of that allele, if it is a variant."""
        name, position = batch.slice(row, row + 1).loci.at(0)
        bases, place = self._reference.bases(name), format_locus((name, position))
        allele = b"" if ref is None else batch.text(ref)[row]
        if not bases.size:
            problem = f"The reference has no chromosome {excerpt(name)}."
        elif not 1 <= position <= bases.size + 1 - max(len(allele), 1):
            problem = f"The row at {place} lies outside the reference's {bases.size} bases."
        else:
            last = position + min(len(allele), MAX_SHOWN_BASES) - 1
            found = bases.between(np.array([position]), np.array([last]))[0]
            problem = f"The row's ref is {excerpt(allele)}, but the reference has {excerpt(found)} at {place}."
        return batch.error(row, problem, f"Is it the right build, and are positions counted from 1? {HOW_TO_GO_ON}")
