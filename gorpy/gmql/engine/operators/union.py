"""The UNION operator, which gives the samples of two datasets, all in the schema of the first."""

from __future__ import annotations

from functools import partial

from gorpy.data.batch import Batch
from gorpy.data.parts import Part
from gorpy.formats.gdm.numbers import NULL, printed
from gorpy.formats.gdm.schema import FIRST_FIELD, RegionField, RegionSchema
from gorpy.gmql.engine.metadata import united
from gorpy.gmql.engine.plan import DatasetNode, LazySample, Runner
from gorpy.gmql.engine.syntax import OperatorInput, Parameters
from gorpy.kernels.text.cells import Text


def union(parameters: Parameters, left: OperatorInput, right: OperatorInput) -> DatasetNode:
    """Check that the two schemas can be united, and return the plan of the dataset."""
    parameters.allow()
    schema, other = left.dataset.schema, right.dataset.schema
    for field in schema:
        if field.is_number and any(each.name == field.name and not each.is_number for each in other):
            raise parameters.misuse(f"cannot put the text of {right.name}'s {field.name} in {left.name}'s numbers")

    def make(runner: Runner, lefts: list[LazySample], rights: list[LazySample]) -> list[LazySample]:
        if other != schema:
            rights = [sample.changed(schema, partial(_fitted, other, schema)) for sample in rights]
        return [
            sample._replace(metadata=united(sample.metadata, [("_provenance", name)]))
            for name, samples in ((left.name, lefts), (right.name, rights))
            for sample in samples
        ]

    return DatasetNode(schema, [left.dataset, right.dataset], make)


def _fitted(old: RegionSchema, schema: RegionSchema, batch: Batch) -> Batch:
    columns = {field.name: column for column, field in enumerate(old, FIRST_FIELD)}

    def cells(field: RegionField) -> Part:
        if field.name not in columns:
            return Text.constant(b"" if field.is_number else NULL, batch.size)
        needs_formatting = old[columns[field.name] - FIRST_FIELD].is_number and not field.is_number
        return (printed(old, batch) if needs_formatting else batch).column(columns[field.name])

    return Batch(batch.size, [*batch.between(0, FIRST_FIELD), *map(cells, schema)], batch.origin)
