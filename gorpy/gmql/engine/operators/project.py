"""The PROJECT operator, which keeps, drops and computes fields, coordinates and metadata attributes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple, TypeVar

import numpy as np

from gorpy.commands.context import QueryContext
from gorpy.data.batch import Batch
from gorpy.data.numbers import as_doubles
from gorpy.data.parts import Numbers, Part
from gorpy.execution.stream import Stream
from gorpy.expressions.expression import Formula
from gorpy.formats.gdm.folder import Metadata
from gorpy.formats.gdm.reader import MAX_POSITION, strand_codes, strand_text
from gorpy.formats.gdm.schema import (
    COORDINATES,
    FIRST_FIELD,
    LEFT,
    RIGHT,
    STRAND,
    RegionField,
    RegionSchema,
    table_schema,
)
from gorpy.gmql.engine import formulas, syntax
from gorpy.gmql.engine.formulas import ENDS, LoweredExpression, Operand
from gorpy.gmql.engine.metadata import Attribute, as_number, assigned
from gorpy.gmql.engine.plan import DatasetNode, LazySample, Runner, ends_of, strands_of
from gorpy.gmql.engine.syntax import UNNAMED, OperatorInput, Parameters
from gorpy.language.tokens import Token, Tokens, syntax_error

T = TypeVar("T")


class Update(NamedTuple):
    """An assignment `name AS expression` to a field, a coordinate or an attribute."""

    name: str
    value: LoweredExpression

    @property
    def is_number(self) -> bool:
        """True if the expression gives a number, and False if it gives text."""
        return self.value.is_number(self.value.tree)

    def bound(self, context: QueryContext) -> Formula:
        """Bind the expression to the columns of its operands, so that it can be evaluated."""
        return Formula(self.value.tree.span, context, self.value.schema, tree=self.value.tree)


def project(parameters: Parameters, source: OperatorInput) -> DatasetNode:
    """Check the parameters of PROJECT, and return the plan of its dataset."""
    parameters.allow(UNNAMED, "region_update", "metadata", "metadata_update")
    old = source.dataset.schema
    removes, listed = parameters.read(UNNAMED, partial(_choice, partial(_fields, old)), (bool(parameters), []))
    kept = [number for number in range(len(old)) if any(number in each for each in listed) != removes]
    updates = parameters.listed("region_update", partial(_region_update, old))
    if len({update.name for update in updates}) < len(updates):
        raise parameters.misuse("assigns to one name twice")
    fields = {old[number].name: old[number] for number in kept}
    for update in updates:
        if update.name not in (*COORDINATES, *ENDS):
            fields[update.name] = RegionField(update.name, "DOUBLE" if update.is_number else "STRING")
    schema = tuple(fields.values())
    hides, attributes = parameters.read("metadata", partial(_choice, syntax.name), (True, []))
    changes = parameters.listed("metadata_update", partial(_update, lambda token: Operand(token.text, True)))

    def make(runner: Runner, samples: list[LazySample]) -> list[LazySample]:
        left = [tuple(pair for pair in each.metadata if _is_named(pair[0], attributes) != hides) for each in samples]
        (updated,) = runner.each([partial(_updated, left, changes)]) if changes else [left]
        stays_sorted = not any(update.name in (*COORDINATES[:2], *ENDS) for update in updates)
        return [
            LazySample(metadata, partial(_regions, each, old, schema, updates), each.is_sorted and stays_sorted)
            for each, metadata in zip(samples, updated, strict=True)
        ]

    return DatasetNode(schema, [source.dataset], make)


def _choice(read: Callable[[Tokens], T], tokens: Tokens) -> tuple[bool, list[T]]:
    return bool(tokens.accept("ALLBUT")), tokens.listed(partial(read, tokens))


def _fields(schema: RegionSchema, tokens: Tokens) -> list[int]:
    token = syntax.word(tokens, "a field")
    before, wild, after = token.text.partition("?")
    found = [at for at, each in enumerate(schema) if each.name.startswith(before) and each.name.endswith(after)]
    return found if wild and found else [syntax.field_number(token, schema)]


def _is_named(key: str, names: Sequence[str]) -> bool:
    return any(key == name or key.endswith("." + name) or key.startswith(name + ".") for name in names)


def _update(operand_of: Callable[[Token], Operand], tokens: Tokens) -> Update:
    name = syntax.name(tokens)
    tokens.expect("AS")
    return Update(name, formulas.formula(tokens, operand_of))


def _region_update(schema: RegionSchema, tokens: Tokens) -> Update:
    span = tokens.peek().span
    update = _update(lambda token: formulas.region_operand(token, schema), tokens)
    if update.name in (*COORDINATES, *ENDS) and update.is_number == (update.name in ("chr", "strand")):
        raise syntax_error(f"{update.name} cannot be {'a number' if update.is_number else 'text'}", span)
    return update


def _updated(samples: list[Metadata], changes: list[Update], context: QueryContext) -> list[Metadata]:
    """Apply the updates to each sample's metadata. An attribute with several values gives a result for each."""
    results = [*samples]
    for change in changes:
        bound = change.bound(context)
        for at, metadata in enumerate(samples):
            values = [Attribute(str(each.source)).values(metadata) for each in change.value.operands]
            rows = [row for row in product(*(map(as_number, each) for each in values)) if None not in row]
            if rows:
                cells = bound.column(Batch(len(rows), [Numbers(np.array(each)) for each in zip(*rows, strict=True)]))
                texts = (cell.decode(errors="surrogateescape") for cell in cells.text().values())
                results[at] = assigned(results[at], change.name, *texts)
    return results


def _regions(
    sample: LazySample, old: RegionSchema, schema: RegionSchema, updates: list[Update], context: QueryContext
) -> Stream:
    bound = [(update, update.bound(context)) for update in updates]
    columns = {field.name: column for column, field in enumerate(old, FIRST_FIELD)}

    def work(batch: Batch) -> Batch:
        new = {}
        for update, formula in bound:
            is_mirrored = update.name in ENDS and any(each.source in ENDS for each in update.value.operands)
            new[update.name] = formula.column(update.value.rows(batch, sample.metadata, is_mirrored))
            if is_mirrored:
                new[update.name] = Numbers(as_doubles(new[update.name]).values * np.where(strands_of(batch) < 0, -1, 1))
        fields = [new[each.name] if each.name in new else batch.column(columns[each.name]) for each in schema]
        result = Batch(batch.size, [*batch.between(0, FIRST_FIELD), *fields], batch.origin)
        return _moved(result, new) if updates else result

    return sample.regions(context).transform(table_schema(schema), work, kept=0)


def _moved(batch: Batch, new: dict[str, Part]) -> Batch:
    """Give the regions their new coordinates, and remove those that have become empty or have a null end."""
    ends, is_reverse = [each.astype(np.float64) for each in ends_of(batch)], strands_of(batch) < 0
    for name, cells in new.items():
        if name in ("left", "right", *ENDS):
            is_right = is_reverse == (name == "start") if name in ENDS else np.full(batch.size, name == "right")
            values = np.trunc(as_doubles(cells).values)
            ends = [np.where(is_right, ends[0], values), np.where(is_right, values, ends[1])]
    keep = (ends[0] < ends[1]) & (ends[1] > 0)
    batch.refuse(keep & (ends[1] > MAX_POSITION), f"This region would end beyond {MAX_POSITION}.")
    lefts, rights = (np.where(keep, each, 0).clip(0).astype(np.int64) for each in ends)
    changed: dict[int, Part] = {LEFT: Numbers(lefts), RIGHT: Numbers(rights)}
    if "chr" in new:
        changed[0] = new["chr"]
    if "strand" in new:
        changed[STRAND] = strand_text(strand_codes(new["strand"].text()))
    return batch.replaced(changed).filter(keep)
