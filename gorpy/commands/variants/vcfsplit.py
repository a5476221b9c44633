"""The VCFSPLIT command, which splits multi-allelic variants."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial

import numpy as np

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command
from gorpy.data.arrays import Ints, bounds_of, rows_where, spread
from gorpy.data.batch import Batch, Selection
from gorpy.data.cells import scatter
from gorpy.data.columns import ColumnRole
from gorpy.data.lists import Lists
from gorpy.data.parts import Lines, Part
from gorpy.data.schema import Schema
from gorpy.errors import DataError, excerpt
from gorpy.execution.stream import Stream, Task
from gorpy.formats.vcf.header import DISPUTED, Definition, definitions, fields_of
from gorpy.formats.vcf.joined import refuse_unaligned, unaligned_columns
from gorpy.formats.vcf.layout import find_fixed, sample_columns
from gorpy.genome.roles import is_foreign
from gorpy.kernels.relational.keys import KeyTable
from gorpy.kernels.text.cells import Text
from gorpy.kernels.text.characters import count_byte
from gorpy.language.scanning import as_bytes
from gorpy.operators.explode import explode, explode_tasks
from gorpy.plan.contract import ROW_WISE

# How a key's values go with the alleles.
KEPT, PER_ALT, PER_ALLELE, PER_GENOTYPE, GENOTYPE, UNSURE = range(6)
NUMBERS = {b"A": PER_ALT, b"R": PER_ALLELE, b"G": PER_GENOTYPE}


def vcfsplit(call: Call) -> Stream:
    """Give a row for each ALT allele, with that allele's share of the INFO and sample values."""
    splitter = AlleleSplitter(call)

    def work(batch: Batch) -> Iterator[Batch | Task]:
        counts = count_byte(batch.text(splitter.alt), ord(",")) + 1
        if counts.max() == 1:
            return iter([batch])
        if call.schema.info.header_lines is None:
            cure = "Put VCFSPLIT after the VCF itself, before it is stored as text."
            raise batch.error(int((counts > 1).argmax()), "Splitting this row needs its VCF's ## lines.", cure)
        return explode_tasks(bounds_of(counts), batch.row_bytes(), partial(splitter.rows, batch.fitted(), counts))

    return explode(call.stream, call.schema.rebuilt(call.schema.columns), work, min(splitter.alt, 4))


def _kind_of(definition: Definition) -> int:
    fields = fields_of(definition.line)
    if definition.line.startswith(b"##FORMAT") and fields.get(b"ID") == b"GT":
        return GENOTYPE
    return UNSURE if DISPUTED in fields else NUMBERS.get(definition.number, KEPT)


class VcfKeyKinds:
    """A table of how the values of each INFO or FORMAT key go with the alleles, from the VCF's ## lines."""

    def __init__(self, schema: Schema, section: bytes) -> None:
        kinds = {key: _kind_of(each) for key, each in definitions(schema, section).items()}
        if section == b"FORMAT":
            kinds[b"GT"] = GENOTYPE
        self._table, self._kinds = KeyTable(), np.array([*kinds.values(), KEPT])
        self._table.add(Text.of([*kinds]))

    def kinds(self, keys: Text) -> Ints:
        """Return each key's kind, such as PER_ALT. An undeclared key is KEPT."""
        return self._kinds[self._table.find(keys)]


class AlleleSplitter:
    """A builder of one-allele rows from a VCF's multi-allelic ones."""

    def __init__(self, call: Call) -> None:
        schema = call.schema
        alt, self._info, self._format = (
            find_fixed(schema, role) for role in (ColumnRole.ALT, ColumnRole.INFO, ColumnRole.FORMAT)
        )
        if alt is None:
            raise schema.unknown("ALT", call.span)
        self.alt: int = alt
        # A joined VCF's INFO and calls go with its own alleles.
        self._info, self._format = (
            None if at is None or is_foreign(schema.columns[at], schema.columns[alt]) else at
            for at in (self._info, self._format)
        )
        self._samples = [] if self._format is None else sample_columns(schema, self._format)
        self._unaligned = {at: schema.names[at] for at in unaligned_columns(schema, alt)}
        self._unpacked = {
            at: kind
            for at, each in enumerate(schema.columns)
            if each.role is ColumnRole.KEY and (kind := _kind_of(Definition.of(as_bytes(each.definition)))) != KEPT
        }
        self._info_keys, self._format_keys = VcfKeyKinds(schema, b"INFO"), VcfKeyKinds(schema, b"FORMAT")

    def rows(self, batch: Batch, counts: Ints, rows: Ints, copies: Ints) -> Batch:
        """Build an output row from each of the batch's `rows`, with the alt that `copies` numbers from 0.

        `counts` has the number of alts of each row in the batch.
        """
        many, single = rows_where(counts[rows] > 1), rows_where(counts[rows] == 1)
        pieces = [(single, batch.take(rows[single]).joined_rows())] if len(single) else []
        if len(many):
            pieces.append(
                (many, self._split(batch.take(rows[many]), copies[many] + 1, counts[rows[many]]).joined_rows())
            )
        return Batch(len(rows), [Lines(scatter(len(rows), pieces), batch.width)], batch.take(rows).origin)

    def _split(self, batch: Batch, alleles: Ints, counts: Ints) -> Batch:
        """Reduce each row to one allele: its entry in `alleles`, counted from 1, of its `counts` alts."""
        new: dict[int, Part] = {self.alt: Lists.split(batch.text(self.alt)).at(alleles - 1)}
        for column, name in self._unaligned.items():
            refuse_unaligned(batch, name, batch.text(column), counts > 1)
        for column, kind in self._unpacked.items():
            kinds = np.full(batch.size, kind)
            new[column] = _shares(batch, batch.text(column), kinds, np.arange(batch.size), alleles, counts)
        if self._info is not None:
            items = Lists.split(batch.text(self._info), b";")
            pairs = Lists.split(items.items, b"=", 2)
            kinds = np.where(pairs.places == 1, spread(self._info_keys.kinds(pairs.at(0)), pairs.bounds), KEPT)
            shares = _shares(batch, pairs.items, kinds, spread(items.owners, pairs.bounds), alleles, counts)
            new[self._info] = items.holding(pairs.holding(shares).joined(b"=")).joined(b";")
        if self._format is None or not self._samples:
            return batch.replaced(new)
        keys = Lists.split(batch.text(self._format), b":")
        cells = Lists.split(Selection(self._samples).key(batch), b"\t")
        fields = Lists.split(cells.items, b":")
        owners, places = spread(cells.owners, fields.bounds), fields.places
        kinds = self._format_keys.kinds(keys.items).take(keys.bounds[owners] + places, mode="clip")
        shares = _shares(batch, fields.items, kinds * (places < keys.counts[owners]), owners, alleles, counts)
        samples, width = cells.holding(fields.holding(shares).joined(b":")), len(self._samples)
        if self._samples[-1] - self._samples[0] + 1 > width:
            return batch.replaced(new | {column: samples.at(at) for at, column in enumerate(self._samples)})
        rest, first = batch.replaced(new), self._samples[0]
        parts = [*rest.between(0, first), Lines(samples.joined(b"\t"), width), *rest.between(first + width, rest.width)]
        return Batch(batch.size, parts)


def _shares(batch: Batch, values: Text, kinds: Ints, owners: Ints, alleles: Ints, counts: Ints) -> Text:
    """Reduce each INFO or sample value to its share for the kept allele. `owners` are the values' rows."""
    for at in rows_where(kinds == UNSURE)[:1].tolist():
        problem = f"'{excerpt(values[at])}' cannot be split, since the merged VCFs give its key different Numbers."
        raise DataError(batch.error(owners[at], problem).problem, "Apply VCFSPLIT to each before they are merged.")
    listed, genotypes = rows_where((kinds != KEPT) & (kinds != GENOTYPE)), rows_where(kinds == GENOTYPE)
    lists, kind = Lists.split(values.take(listed)), kinds[listed]
    allele, alts = alleles[owners[listed]], counts[owners[listed]]
    is_diploid = (kind == PER_GENOTYPE) & (lists.counts != alts + 1)
    wanted = np.where(is_diploid, (alts + 1) * (alts + 2) // 2, alts + (kind != PER_ALT))
    is_missing = (lists.counts == 1) & (count_byte(values.take(listed), ord(".")) == values.take(listed).lengths())
    for at in rows_where((lists.counts != wanted) & ~is_missing)[:1].tolist():
        problem = (
            f"'{excerpt(values[listed[at]])}' has {lists.counts[at]} values, but its Number asks for {wanted[at]}."
        )
        raise DataError(batch.error(owners[listed[at]], problem).problem)
    second = np.where(is_diploid, allele * (allele + 1) // 2, allele - (kind == PER_ALT))
    picks = (np.where((kind == PER_ALT) & ~is_missing, -1, 0), second, np.where(is_diploid, second + allele, -1))
    keep = np.logical_or.reduce([lists.places == spread(each, lists.bounds) for each in picks])
    pieces = [(np.arange(values.size), values), (listed, lists.filter(keep).joined())]
    pieces.append((genotypes, _genotypes(values.take(genotypes), alleles[owners[genotypes]])))
    return scatter(values.size, [piece for piece in pieces if len(piece[0])])


def _genotypes(text: Text, alleles: Ints) -> Text:
    """Recode genotypes so that the kept allele is 1 and all others are 0.

    Each of the few distinct ones is done once.
    """
    table = KeyTable()
    numbers = table.add(text, alleles)

    def recoded(genotype: bytes, allele: int) -> bytes:
        return re.sub(rb"\d+", lambda found: b"1" if found[0].lstrip(b"0") == b"%d" % allele else b"0", genotype)

    return Text.of([*map(recoded, table.keys().values(), table.tags().tolist())]).take(numbers)


COMMAND = Command(
    "VCFSPLIT",
    """A row for each ALT allele of a VCF, as `bcftools norm -m-` gives.

    Values that the header declares with Number A, R or G keep that allele's share, in unpacked columns too. In GT the
    allele becomes 1, and the other alts 0. Nothing is trimmed or shifted; VARNORM does that.""",
    vcfsplit,
    contract=ROW_WISE,
    examples=["gor family.vcf | where listsize(ALT) > 1 | vcfsplit | select 1,2,REF,ALT,INFO,CHILD | top 4"],
)
