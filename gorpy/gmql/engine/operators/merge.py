"""The MERGE operator, which makes one sample of all the samples, or of each group of them."""

from __future__ import annotations

from functools import partial
from itertools import chain

from gorpy.commands.context import QueryContext
from gorpy.execution.stream import Stream
from gorpy.formats.gdm.schema import RegionSchema, table_schema
from gorpy.gmql.engine.metadata import attribute, groups, united
from gorpy.gmql.engine.plan import DatasetNode, LazySample, Regions, Runner
from gorpy.gmql.engine.syntax import OperatorInput, Parameters


def merge(parameters: Parameters, source: OperatorInput) -> DatasetNode:
    """Check the parameters of MERGE, and return the plan of its dataset."""
    parameters.allow("groupby")
    schema, by = source.dataset.schema, parameters.listed("groupby", attribute)

    def make(runner: Runner, samples: list[LazySample]) -> list[LazySample]:
        return [
            LazySample(
                united(*(samples[number].metadata for number in group)),
                partial(in_turn, schema, [samples[number].regions for number in group]),
            )
            for group in groups(samples, by)
        ]

    return DatasetNode(schema, [source.dataset], make)


def in_turn(schema: RegionSchema, parts: list[Regions], context: QueryContext) -> Stream:
    """Concatenate the regions of several samples into one stream, opening each only when its turn comes."""
    return Stream(context, table_schema(schema), chain.from_iterable(part(context).tasks() for part in parts))
