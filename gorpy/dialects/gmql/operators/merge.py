from __future__ import annotations

from functools import partial
from itertools import chain

from gorpy.dialects.gmql.metadata import attribute, groups, united
from gorpy.dialects.gmql.plan import Dataset, Regions, Runner, Sample
from gorpy.dialects.gmql.syntax import Input, Parameters
from gorpy.formats.gdm.schema import Schema, header_of
from gorpy.streams.context import Context
from gorpy.streams.stream import Stream


def merge(parameters: Parameters, source: Input) -> Dataset:
    parameters.allow("groupby")
    schema, by = source.dataset.schema, parameters.listed("groupby", attribute)

    def make(runner: Runner, samples: list[Sample]) -> list[Sample]:
        return [
            Sample(
                united(*(samples[number].metadata for number in group)),
                partial(in_turn, schema, [samples[number].regions for number in group]),
            )
            for group in groups(samples, by)
        ]

    return Dataset(schema, [source.dataset], make)


def in_turn(schema: Schema, parts: list[Regions], context: Context) -> Stream:
    return Stream(context, header_of(schema), chain.from_iterable(part(context).tasks() for part in parts))
