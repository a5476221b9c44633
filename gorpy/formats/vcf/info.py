"""Put the columns that are not a VCF's own into its INFO."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from gorpy.data.arrays import Bools, Ints, rows_where
from gorpy.data.batch import Batch
from gorpy.data.cells import cells_are, choose_cells, concat_cells, filled, in_case, scatter
from gorpy.data.column_types import ColumnType
from gorpy.data.columns import Column, ColumnRole
from gorpy.data.lists import Lists
from gorpy.data.numbers import as_doubles
from gorpy.data.parts import print_numbers
from gorpy.errors import DataError, excerpt
from gorpy.formats.vcf.header import DEFINING_KEYS, VALID_KEY, Definition, fields_of, structured_line
from gorpy.formats.vcf.layout import VcfLayout
from gorpy.formats.vcf.survey import Surveys, ValueSurvey
from gorpy.kernels.numbers.parsing import CellKind
from gorpy.kernels.relational.keys import KeyTable
from gorpy.kernels.text.building import stack
from gorpy.kernels.text.cells import Text
from gorpy.kernels.text.characters import count_byte
from gorpy.language.scanning import as_bytes

INFO_LINE = "##INFO="


class InfoKey:
    """A column that is written as an INFO key.

    `line` is the header line that it had in its VCF, or else the one that the key has in this VCF, if there is one.
    """

    def __init__(self, layout: VcfLayout, number: int, key: bytes, line: bytes, has_spaces: bool) -> None:
        schema, self._is_foreign = layout.schema, layout.is_foreign(number)
        self.key, self._line, self._fields = key, line, fields_of(line)
        self._schema, self._number, self._column = schema, number, schema.columns[number]
        self._kind = self._fields.get(b"Type")
        # What was unpacked from a VCF is encoded already. Commas are never encoded, since GOR's lists are VCF's.
        self._encoded = (b"" if self._column.definition else b"%") + b";=\r" + (b"" if has_spaces else b" ")

    def items(self, batch: Batch, alts: Ints, old: Lists, is_mine: Bools) -> tuple[Text, ValueSurvey]:
        """Spell each row's item for INFO, which is empty if it has no value, and survey the values.

        `is_mine` marks this key's items among the `old` ones. Where a joined column has no value, those stay.
        """
        items, survey = self._new_items(batch, alts)
        if not (self._is_foreign and is_mine.any()):
            return items, survey
        own = old.filter(is_mine).at(0)
        stays = self._missing(batch.text(self._number)) & (own.lengths() > 0)
        pairs = Lists.split(own.take(rows_where(stays)), b"=", 2)
        kept = ValueSurvey.of(pairs.at(1, b"."), alts[stays])._replace(is_bare=bool((pairs.counts < 2).any()))
        return choose_cells(stays, own, items), survey.merged(kept)

    def _new_items(self, batch: Batch, alts: Ints) -> tuple[Text, ValueSurvey]:
        cells = batch.text(self._number)
        if self._kind == b"Flag":
            is_set = self._flags(batch, cells)
            return Text.of([b"", self.key]).take(is_set.astype(np.int64)), ValueSurvey(is_bare=bool(is_set.any()))
        given = rows_where(~self._missing(cells))
        values = cells.take(given)
        values = _as_integers(values) if self._kind == b"Integer" else values
        for byte in self._encoded:
            if count_byte(values, byte).any():
                values = Lists.split(values, bytes([byte])).joined(b"%%%02X" % byte)
        items = filled(batch.size, given, concat_cells(self.key + b"=", values), b"")
        return items, ValueSurvey.of(values, alts[given])

    def line(self, survey: ValueSurvey, usual: Definition | None) -> bytes:
        """Spell the key's header line, to fit all its values. `usual` is what the standard says of such a key."""
        proposed = Definition.of(self._line) if self._line else usual
        number, kind, _ = survey.fitting(proposed, bool(survey.kinds) and self._schema.is_declared_text(self._number))
        name = re.sub(rb'(["\\])', rb"\\\1", as_bytes(self._column.written_name))
        fields = {b"ID": self.key, b"Number": number, b"Type": kind}
        rest = {b"Description": b'"The column %b"' % name} | self._fields
        return structured_line(b"INFO", fields | {each: value for each, value in rest.items() if each not in fields})

    def _missing(self, cells: Text) -> Bools:
        """Mark the cells that are no value. NA and NaN are values only among text."""
        is_missing: Bools = (cells.lengths() == 0) | cells_are(cells, b".")
        holds_numbers = self._kind in (b"Integer", b"Float")
        if holds_numbers or not self._schema.is_declared_text(self._number):
            is_missing |= cells_are(cells, b"NaN")
            is_gap = cells_are(cells, b"NA")
            if is_gap.any() and (holds_numbers or self._schema.type_of(self._number) is not ColumnType.TEXT):
                is_missing |= is_gap
        return is_missing

    def _flags(self, batch: Batch, cells: Text) -> Bools:
        words = KeyTable()
        words.add(Text.of([b"1", b"1.0", b"true", b"0", b"0.0", b"false", b"", b".", b"na", b"nan"]))
        numbers = words.find(in_case(cells, upper=False))
        for row in rows_where(numbers < 0)[:1].tolist():
            problem = f"The VCF's {excerpt(self.key)} is a flag, so it must be 1 or 0, not '{excerpt(cells[row])}'."
            raise batch.error(row, problem, "Give the column another name with RENAME.")
        return numbers < 3


def _as_integers(values: Text) -> Text:
    """Print 20.0 as 20. An Integer key is unpacked as a double, so that is what arithmetic on it gives."""
    parsed = as_doubles(values)
    rows = parsed.rows(CellKind.decimal)
    numbers = parsed.values[rows]
    is_whole = (numbers == np.floor(numbers)) & (np.abs(numbers) < 2**53)
    is_whole &= (numbers != 0) | (values.take(rows).lengths() < 5)  # 1e-400 is not 0
    if not is_whole.any():
        return values
    printed = print_numbers(numbers[is_whole].astype(np.int64))
    return scatter(values.size, [(np.arange(values.size), values), (rows[is_whole], printed)])


def info_keys(layout: VcfLayout, name: str, declared: dict[bytes, bytes], has_spaces: bool) -> list[InfoKey]:
    """Choose a key for each column that goes into INFO. `declared` has the header's ##INFO lines by their keys.

    A column that was unpacked from INFO is left out if neither has been changed since. A joined END becomes ENDx.
    """
    schema, keys = layout.schema, dict[bytes, InfoKey]()
    owners: dict[bytes, str] = {}
    is_kept = ColumnRole.INFO in layout.fixed and layout.is_intact(ColumnRole.INFO)
    for number in layout.others:
        column = schema.columns[number]
        own = as_bytes(column.definition)
        origin = fields_of(own).get(b"ID") if column.definition.startswith(INFO_LINE) else None
        key = _key_of(column, origin, declared, owners)
        if key in owners:  # two written names may be one, where the columns' names are not
            key = _key_of(column.renamed(column.name), None, declared, owners)
        if key in DEFINING_KEYS and layout.is_foreign(number):
            key += b"x"
            while key in declared or key in owners or schema.find_written(key.decode()) is not None:
                key += b"x"
        if key in owners:
            problem = f"Cannot write {name}: the columns {owners[key]} and {column.name} would be one key in INFO."
            raise DataError(problem, "Give one another name with RENAME.")
        owners[key] = column.name
        if not (is_kept and key == origin and column.role is ColumnRole.KEY and not column.is_edited):
            keys[key] = InfoKey(layout, number, key, own or declared.get(key, b""), has_spaces)
    return [*keys.values()]


def _key_of(column: Column, origin: bytes | None, declared: dict[bytes, bytes], taken: dict[bytes, str]) -> bytes:
    name = as_bytes(column.written_name)
    is_own = origin not in taken and column.role is ColumnRole.KEY and not (column.is_joined and column.is_edited)
    if origin and is_own and re.fullmatch(re.escape(origin) + b"x+", name):
        return origin  # it got the x only because a fixed column or a sample has that name
    if name == origin or name in declared or re.fullmatch(VALID_KEY, name):
        return name
    key = as_bytes(re.sub(r"[^0-9A-Za-z_.]", "_", column.written_name))
    key = key if re.fullmatch(VALID_KEY, key) else b"_" + key
    while key in declared:  # the user did not name that key, so it is not to be replaced
        key += b"_"
    return key


def with_keys(batch: Batch, info: Text, keys: Sequence[InfoKey], alts: Ints) -> tuple[Text, Surveys]:
    """Return the rows' INFO with the values of these keys, and their surveys.

    A key that a row has already keeps its place, or goes if its column has no value and is not a joined one. The others
    follow.
    """
    size, old = batch.size, Lists.split(info, b";")
    old = old.filter((old.items.lengths() > 0) & ~cells_are(old.items, b"."))
    table = KeyTable()
    table.add(Text.of([key.key for key in keys]))
    numbers, owners = table.find(Lists.split(old.items, b"=", 2).at(0)), old.owners
    spelt = [key.items(batch, alts, old, numbers == number) for number, key in enumerate(keys)]
    # In `pool`, the item of key k and row r stands at k * size + r, and the old items come last.
    pool = stack([*(items for items, _ in spelt), old.items])
    is_wanted = pool.lengths() > 0
    picks = np.where(numbers < 0, len(keys) * size + np.arange(len(numbers)), numbers * size + owners)
    replaced = rows_where(numbers >= 0)
    is_kept = is_wanted[picks]
    is_kept[np.delete(replaced, np.unique(picks[replaced], return_index=True)[1])] = False  # a key that is repeated
    is_wanted[picks] = False
    added = rows_where(is_wanted[: len(keys) * size])
    picks, owners = np.concatenate([picks[is_kept], added]), np.concatenate([owners[is_kept], added % size])
    order = owners.argsort(kind="stable")
    items = Lists(pool.take(picks[order]), owners[order].searchsorted(np.arange(size + 1)))
    surveys = {(b"INFO", key.key): survey for key, (_, survey) in zip(keys, spelt, strict=True)}
    return choose_cells(items.counts > 0, items.joined(b";"), Text.constant(b".", size)), surveys
