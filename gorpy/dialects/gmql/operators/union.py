from __future__ import annotations

from functools import partial

from gorpy.dialects.gmql.metadata import united
from gorpy.dialects.gmql.plan import Dataset, Runner, Sample
from gorpy.dialects.gmql.syntax import Input, Parameters
from gorpy.formats.gdm.numbers import NULL, printed
from gorpy.formats.gdm.schema import FIRST_FIELD, Field, Schema
from gorpy.kernels.cells import Text
from gorpy.streams.batch import Batch
from gorpy.streams.columns import Part


def union(parameters: Parameters, left: Input, right: Input) -> Dataset:
    parameters.allow()
    schema, other = left.dataset.schema, right.dataset.schema
    for field in schema:
        if field.is_number and any(each.name == field.name and not each.is_number for each in other):
            raise parameters.misuse(f"cannot put the text of {right.name}'s {field.name} in {left.name}'s numbers")

    def make(runner: Runner, lefts: list[Sample], rights: list[Sample]) -> list[Sample]:
        if other != schema:
            rights = [sample.changed(schema, partial(_fitted, other, schema)) for sample in rights]
        return [
            sample._replace(metadata=united(sample.metadata, [("_provenance", name)]))
            for name, samples in ((left.name, lefts), (right.name, rights))
            for sample in samples
        ]

    return Dataset(schema, [left.dataset, right.dataset], make)


def _fitted(old: Schema, schema: Schema, batch: Batch) -> Batch:
    columns = {field.name: column for column, field in enumerate(old, FIRST_FIELD)}

    def cells(field: Field) -> Part:
        if field.name not in columns:
            return Text.constant(b"" if field.is_number else NULL, batch.size)
        is_spelt = old[columns[field.name] - FIRST_FIELD].is_number and not field.is_number
        return (printed(old, batch) if is_spelt else batch).column(columns[field.name])

    return Batch(batch.size, [*batch.between(0, FIRST_FIELD), *map(cells, schema)], batch.origin)
