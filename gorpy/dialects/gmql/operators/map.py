from __future__ import annotations

from functools import partial

from gorpy.dialects.gmql import syntax
from gorpy.dialects.gmql.aggregates import Aggregate, aggregate
from gorpy.dialects.gmql.metadata import attribute, prefixed, united
from gorpy.dialects.gmql.operators._pairing import sample_pairs
from gorpy.dialects.gmql.overlaps import on_strand, overlapping
from gorpy.dialects.gmql.plan import Dataset, Regions, Runner, Sample, ordered
from gorpy.dialects.gmql.syntax import UNNAMED, Input, Parameters
from gorpy.formats.gdm.schema import Schema, header_of
from gorpy.streams.batch import Batch
from gorpy.streams.context import Context
from gorpy.streams.overlaps import Pairs
from gorpy.streams.stream import Stream


def map_(parameters: Parameters, reference: Input, experiment: Input) -> Dataset:
    parameters.allow(UNNAMED, "count_name", "joinby")
    schemas, by = (reference.dataset.schema, experiment.dataset.schema), parameters.listed("joinby", attribute)
    count = Aggregate(parameters.read("count_name", syntax.name, f"count_{reference.name}_{experiment.name}"), "COUNT")
    aggregates = [count, *parameters.listed(UNNAMED, partial(aggregate, schemas[1]))]
    schema = syntax.with_new(parameters, schemas[0], [each.result for each in aggregates])

    def make(runner: Runner, lefts: list[Sample], rights: list[Sample]) -> list[Sample]:
        return [
            Sample(
                united(prefixed(reference.name, left.metadata), prefixed(experiment.name, right.metadata)),
                partial(_regions, left.regions, right.regions, schema, aggregates),
                is_sorted=True,
            )
            for left, right in sample_pairs(runner, lefts, rights, by, schemas)
        ]

    return Dataset(schema, [reference.dataset, experiment.dataset], make)


def _regions(left: Regions, right: Regions, schema: Schema, aggregates: list[Aggregate], context: Context) -> Stream:
    def mapped(pairs: Pairs) -> Batch:
        batch, _, _, others, lefts, rights = on_strand(pairs)
        return batch.append(*(each.of(others.batch, rights, lefts, batch.size) for each in aggregates))

    found = overlapping(left(context), ordered(right, context))
    return Stream(context, header_of(schema), (partial(mapped, pairs) for pairs in found))
