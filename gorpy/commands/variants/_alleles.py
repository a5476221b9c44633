"""Find the columns that hold a variant's alleles, and put rewritten variants back into their rows."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from gorpy.commands.call import Call
from gorpy.errors import ParsingError
from gorpy.kernels.alleles import ref_lengths
from gorpy.language.columns import one_column
from gorpy.streams.batch import Batch
from gorpy.streams.columns import Numbers, Part, either, print_numbers
from gorpy.streams.header import Header

if TYPE_CHECKING:
    from gorpy.kernels.respelling import Spellings


class Allele(NamedTuple):
    option: str
    names: tuple[str, ...]  # of its column, by default
    usual: int  # its column, failing those

    def named(self, call: Call, header: Header, side: str = "") -> int | None:
        """A side of a join has an option of its own, and may not have two of the names."""
        options = [self.option + side[:1], self.option]
        if call.has(*options):
            return call.column(options, header)
        found = [column for column in map(header.find, self.names) if column is not None]
        if side and len(found) > 1:
            problem = f"The {side} side has both {header.names[found[0]]} and {header.names[found[1]]}."
            raise ParsingError(problem, f"Say which is meant, with {options[0]}.")
        return found[0] if found else None

    def column(self, call: Call, header: Header, side: str = "") -> int:
        column = self.named(call, header, side)
        return self.usual if column is None else column


REF = Allele("-ref", ("REF", "REFERENCE"), 2)
ALT = Allele("-alt", ("ALT", "CALL", "ALLELE"), 3)


class Respelling:
    """The arguments of VARNORM and VARMERGE: the ref and alt columns, and -seg."""

    def __init__(self, call: Call) -> None:
        self.ref, self.alt = (one_column(word, call.header) for word in call.arguments)
        self._has_stop = call.has("-seg")
        if min(self.ref, self.alt) < 2 + self._has_stop or self.ref == self.alt:
            raise call.misuse("The alleles must be in two columns after the position, and after the stop with -seg.")

    def read(self, batch: Batch) -> Spellings:
        from gorpy.kernels.respelling import Spellings

        return Spellings(batch.integers(1, "position"), batch.text(self.ref), batch.text(self.alt))

    def written(self, batch: Batch, spellings: Spellings) -> Batch:
        positions, refs, alts, is_worked_on = spellings.columns()
        parts: dict[int, Part] = {1: Numbers(positions), self.ref: refs, self.alt: alts}
        if self._has_stop:
            parts[2] = either(is_worked_on, print_numbers(positions + ref_lengths(refs)), batch.text(2))
        return batch.replaced(parts)
