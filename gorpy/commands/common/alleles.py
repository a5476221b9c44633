"""Find the columns that hold a variant's alleles, and put rewritten variants back into their rows."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from gorpy.commands.call import Call
from gorpy.data.batch import Batch
from gorpy.data.cells import choose_cells
from gorpy.data.parts import Numbers, Part, print_numbers
from gorpy.data.schema import Schema
from gorpy.errors import ParsingError
from gorpy.kernels.genomics.alleles import ref_lengths
from gorpy.language.columns import one_column

if TYPE_CHECKING:
    from gorpy.kernels.genomics.normalization import EditableVariants


class Allele(NamedTuple):
    """The rule for finding the ref or the alt column: by an option, by its name, or by its usual place."""

    option: str
    names: tuple[str, ...]  # of its column, by default
    usual: int  # its column, failing those

    def named(self, call: Call, schema: Schema, side: str = "") -> int | None:
        """Return the column that an option or a default name picks, or None.

        `side` is "left" or "right" in a join. Each side has an option of its own, and may not have two of the names.
        """
        options = [self.option + side[:1], self.option]
        if call.has(*options):
            return call.column(options, schema)
        found = [column for column in map(schema.find, self.names) if column is not None]
        if side and len(found) > 1:
            problem = f"The {side} side has both {schema.names[found[0]]} and {schema.names[found[1]]}."
            raise ParsingError(problem, f"Say which is meant, with {options[0]}.")
        return found[0] if found else None

    def column(self, call: Call, schema: Schema, side: str = "") -> int:
        """Return the column that an option or a default name picks, or else the usual one."""
        column = self.named(call, schema, side)
        return self.usual if column is None else column


REF = Allele("-ref", ("REF", "REFERENCE"), 2)
ALT = Allele("-alt", ("ALT", "CALL", "ALLELE"), 3)


class VariantColumns:
    """The columns that VARNORM and VARMERGE rewrite: the position, ref and alt, and with -seg the stop."""

    def __init__(self, call: Call) -> None:
        self.ref, self.alt = (one_column(word, call.schema) for word in call.arguments)
        self._has_stop = call.has("-seg")
        if min(self.ref, self.alt) < 2 + self._has_stop or self.ref == self.alt:
            raise call.misuse("The alleles must be in two columns after the position, and after the stop with -seg.")

    def read(self, batch: Batch) -> EditableVariants:
        """Load a batch's positions and alleles into the form that the normalisation kernels change in place."""
        from gorpy.kernels.genomics.normalization import EditableVariants

        return EditableVariants(batch.integers(1, "position"), batch.text(self.ref), batch.text(self.alt))

    def written(self, batch: Batch, spellings: EditableVariants) -> Batch:
        """Return the batch with the rewritten positions and alleles, and with -seg the stops to match."""
        positions, refs, alts, is_worked_on = spellings.columns()
        parts: dict[int, Part] = {1: Numbers(positions), self.ref: refs, self.alt: alts}
        if self._has_stop:
            parts[2] = choose_cells(is_worked_on, print_numbers(positions + ref_lengths(refs)), batch.text(2))
        return batch.replaced(parts)
