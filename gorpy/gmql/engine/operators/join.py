"""The JOIN operator, which pairs the regions of two datasets by their distance or by equal fields."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from gorpy.commands.context import QueryContext
from gorpy.data.batch import Batch
from gorpy.data.parts import Numbers
from gorpy.data.schema import Schema
from gorpy.execution.seeker import ALL_COLUMNS, KnownSeeker
from gorpy.execution.stream import Stream
from gorpy.formats.gdm.folder import Metadata
from gorpy.formats.gdm.reader import strand_text
from gorpy.formats.gdm.schema import (
    CHROMOSOME,
    FIRST_FIELD,
    LEFT,
    RIGHT,
    STRAND,
    RegionField,
    RegionSchema,
    table_schema,
)
from gorpy.gmql.engine import syntax
from gorpy.gmql.engine.metadata import attribute, prefixed, united
from gorpy.gmql.engine.operators._distances import MAX_DISTANCE, DistanceClause, Neighbours, clause, passing
from gorpy.gmql.engine.operators._pairing import sample_pairs
from gorpy.gmql.engine.overlaps import REGION, overlapping
from gorpy.gmql.engine.plan import DatasetNode, LazySample, Regions, Runner, canonical, ends_of, ordered, strands_of
from gorpy.gmql.engine.syntax import UNNAMED, OperatorInput, Parameters
from gorpy.operators.distinct import distinct_rows
from gorpy.operators.join.sweep import Pairs

OUTPUTS = {name: name for name in ("CAT", "LEFT", "RIGHT", "INT", "BOTH", "LEFT_DISTINCT", "RIGHT_DISTINCT")}
OUTPUTS |= {"CONTIG": "CAT", "INTERSECT": "INT", "LEFT_DIST": "LEFT_DISTINCT", "RIGHT_DIST": "RIGHT_DISTINCT"}
OWN_COORDINATES = (
    RegionField("chr", "STRING"),
    RegionField("start", "LONG"),
    RegionField("stop", "LONG"),
    RegionField("strand", "STRING"),
)


class DistanceJoinSpec(NamedTuple):
    """The checked parameters of a JOIN, as a worker needs them.

    `schemas` and `keys` are those of the anchor and of the experiment, and `schema` is the result's.
    """

    clauses: list[DistanceClause]
    output: str
    schemas: tuple[RegionSchema, RegionSchema]
    keys: tuple[list[int], list[int]]
    schema: RegionSchema


def join(parameters: Parameters, anchor: OperatorInput, experiment: OperatorInput) -> DatasetNode:
    """Check the parameters of JOIN, and return the plan of its dataset."""
    parameters.allow(UNNAMED, "output", "on_attributes", "joinby")
    clauses, by = parameters.listed(UNNAMED, clause), parameters.listed("joinby", attribute)
    output = OUTPUTS[parameters.read("output", lambda tokens: tokens.expect(*OUTPUTS), "CAT")]
    first, second = schemas = anchor.dataset.schema, experiment.dataset.schema
    keys, other_keys = (parameters.listed("on_attributes", partial(syntax.field, each)) for each in schemas)
    if len(clauses) > 4 or not ({"DLE", "MD"} & {each.kind for each in clauses} if clauses else keys):
        raise parameters.misuse("needs one to four clauses, with a DL, DLE or MD among them")
    if not clauses and output in ("INT", "CAT"):
        raise parameters.misuse("without a clause needs an output other than INT and CAT")
    if [first[key].is_number for key in keys] != [second[key].is_number for key in other_keys]:
        raise parameters.misuse("cannot match on a field that is text on one side and a number on the other")
    sides = ((anchor.name, first), (experiment.name, OWN_COORDINATES + second if output == "BOTH" else second))
    both = tuple(field._replace(name=f"{name}.{field.name}") for name, fields in sides for field in fields)
    schema = {"LEFT_DISTINCT": first, "RIGHT_DISTINCT": second}.get(output, both)
    columns = [FIRST_FIELD + key for key in keys], [FIRST_FIELD + key for key in other_keys]
    spec = DistanceJoinSpec(clauses, output, schemas, columns, schema)

    def metadata(left: Metadata, right: Metadata) -> Metadata:
        together = united(prefixed(anchor.name, left), prefixed(experiment.name, right))
        return {"LEFT_DISTINCT": left, "RIGHT_DISTINCT": right}.get(output, together)

    def make(runner: Runner, lefts: list[LazySample], rights: list[LazySample]) -> list[LazySample]:
        return [
            LazySample(metadata(left.metadata, right.metadata), partial(_regions, left.regions, right.regions, spec))
            for left, right in sample_pairs(runner, lefts, rights, by, schemas)
        ]

    return DatasetNode(schema, [anchor.dataset, experiment.dataset], make)


def _regions(left: Regions, right: Regions, spec: DistanceJoinSpec, context: QueryContext) -> Stream:
    clauses, output, schemas, keys, schema = spec
    anchors, others = left(context), ordered(right, context)
    if keys[0] or output.endswith("DISTINCT"):
        anchors = anchors.transform(anchors.schema, partial(canonical, schemas[0]), ALL_COLUMNS)
        others = others.transform(others.schema, partial(canonical, schemas[1]), ALL_COLUMNS)
    fuzz, neighbours = max(0, min([MAX_DISTANCE, *(each.number for each in clauses if each.kind == "DLE")]) + 1), None
    if any(each.kind == "MD" for each in clauses):
        held = others.whole()
        fuzz, neighbours = 0, Neighbours(held, keys[1], clauses) if held else None
        others = _held(others, [held] if held else [])

    def joined(pairs: Pairs) -> Batch:
        lefts, found = pairs.lefts, pairs.right.batch.take(pairs.rights)
        if neighbours:
            more, rows = neighbours.of(pairs.left, keys[0])
            lefts, found = np.concatenate([lefts, more]), Batch.concat([found, neighbours.rows.take(rows)])
        if not found.size:
            return found
        kept = passing(clauses, pairs.left, found, lefts)
        anchored = pairs.left.take(lefts[kept])
        return _laid_out(output, anchored, found.take(kept).replaced({CHROMOSOME: anchored.column(CHROMOSOME)}))

    found = overlapping(anchors, others, fuzz, REGION._replace(keys=keys[0]), REGION._replace(keys=keys[1]))
    stream_schema, tasks = table_schema(schema), (partial(joined, pairs) for pairs in found)
    if output.endswith("DISTINCT"):
        return Stream(
            context, stream_schema, distinct_rows(Stream(context, Schema.of(stream_schema.names, False), tasks))
        )
    return Stream(context, stream_schema, tasks)


def _held(stream: Stream, batches: list[Batch]) -> Stream:
    """Return a stream of sorted regions that are in memory, and so can be read again."""
    held = stream.derive(stream.schema, batches, KnownSeeker({name for each in batches for name in each.loci.names}))
    held.reopen = partial(_held, stream, batches)
    return held


def _laid_out(output: str, left: Batch, right: Batch) -> Batch:
    if output.endswith("DISTINCT"):
        return left if output == "LEFT_DISTINCT" else right
    first_right_column = 0 if output == "BOTH" else FIRST_FIELD
    fields = [*left.between(FIRST_FIELD, left.width), *right.between(first_right_column, right.width)]
    rows = Batch(left.size, [*(right if output == "RIGHT" else left).between(0, FIRST_FIELD), *fields])
    if output not in ("CAT", "INT"):
        return rows
    (starts, stops), (other_starts, other_stops) = ends_of(left), ends_of(right)
    lower, upper = (np.minimum, np.maximum) if output == "CAT" else (np.maximum, np.minimum)
    rows = rows.replaced({LEFT: Numbers(lower(starts, other_starts)), RIGHT: Numbers(upper(stops, other_stops))})
    if output == "CAT":
        return rows
    strands = strands_of(left)
    rows = rows.replaced({STRAND: strand_text(strands * (strands == strands_of(right)))})
    return rows.filter((starts < other_stops) & (other_starts < stops))
