"""The MERGE operator, which makes one sample of all the samples, or of each group of them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import chain

from gorpy.commands.context import QueryContext
from gorpy.data.batch import Batch
from gorpy.execution.stream import Stream
from gorpy.formats.gdm.schema import RegionSchema, table_schema
from gorpy.genome.names import chromosome_key
from gorpy.genome.renaming import renamed
from gorpy.gmql.engine.metadata import attribute, groups, united
from gorpy.gmql.engine.plan import DatasetNode, LazySample, Regions, Runner, chromosomes_in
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
    stream = Stream(context, table_schema(schema), chain.from_iterable(part(context).tasks() for part in parts))
    return stream.derive(stream.schema, _spelt_alike(stream))


def _spelt_alike(stream: Stream) -> Iterator[Batch]:
    """Yield regions with each chromosome spelt as it first is."""
    firsts: dict[bytes, bytes] = {}
    for batch, names in stream.each(lambda batch: (batch, chromosomes_in(batch))):
        spelling = {name: firsts.setdefault(chromosome_key(name), name) for name in names}
        yield batch if [*spelling.values()] == names else renamed(batch, spelling.__getitem__)
