"""The EXTEND operator, which adds aggregates of each sample's regions to its metadata."""

from __future__ import annotations

from functools import partial

import numpy as np

from gorpy.commands.context import QueryContext
from gorpy.data.batch import Batch
from gorpy.data.holding import BatchBuffer
from gorpy.data.numbers import as_doubles
from gorpy.data.parts import Numbers, Part
from gorpy.formats.gdm.numbers import plain_numbers
from gorpy.gmql.engine.aggregates import OF_SAMPLES, Aggregate, aggregate
from gorpy.gmql.engine.metadata import united
from gorpy.gmql.engine.plan import DatasetNode, LazySample, Runner
from gorpy.gmql.engine.syntax import UNNAMED, OperatorInput, Parameters


def extend(parameters: Parameters, source: OperatorInput) -> DatasetNode:
    """Check the parameters of EXTEND, and return the plan of its dataset."""
    parameters.allow(UNNAMED)
    schema = source.dataset.schema
    aggregates = parameters.listed(UNNAMED, partial(aggregate, schema, functions=OF_SAMPLES))
    if not aggregates:
        raise parameters.misuse("needs an aggregate, such as n AS COUNT()")

    def make(runner: Runner, samples: list[LazySample]) -> list[LazySample]:
        samples = runner.stored(samples, schema)
        found = runner.each([partial(_pairs, sample, aggregates) for sample in samples])
        return [each._replace(metadata=united(each.metadata, new)) for each, new in zip(samples, found, strict=True)]

    return DatasetNode(schema, [source.dataset], make)


def _pairs(sample: LazySample, aggregates: list[Aggregate], context: QueryContext) -> list[tuple[str, str]]:
    def value(each: Aggregate, batch: Batch) -> Part:
        """Copy the cells that an aggregate needs, so that the batch is not kept."""
        if each.function == "COUNT":
            return Numbers(np.zeros(batch.size, np.int8))
        cells = batch.column(each.column)
        return Numbers(as_doubles(cells).values) if each.is_number else Batch(batch.size, [cells]).lines()

    regions = sample.regions(context)
    held = BatchBuffer(regions.each(lambda rows: Batch(rows.size, [value(each, rows) for each in aggregates])))
    if not held:
        return []
    whole = held.drain_joined()
    results = (each.of_all(whole.column(at), whole.size) for at, each in enumerate(aggregates))
    texts = (each if isinstance(each, str) else plain_numbers(np.array([each]))[0].decode() for each in results)
    return [(each.name, text) for each, text in zip(aggregates, texts, strict=True)]
