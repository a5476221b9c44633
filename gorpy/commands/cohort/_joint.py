"""The pieces that GTGEN and PRGTGEN share: a row for each variant with data on every sample, joined to the coverage."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from gorpy.commands.call import Call
from gorpy.commands.cohort._samples import SampleBuckets
from gorpy.commands.cohort._values import MATRIX_BYTES, variant_columns
from gorpy.commands.inputs import open_input
from gorpy.data.arrays import Array, Ints
from gorpy.data.batch import Batch
from gorpy.data.parts import Numbers, Part
from gorpy.execution.stream import Stream
from gorpy.genome.footprints import POSITIONS, READS, SEGMENTS, IntervalShape, footprint_of
from gorpy.genome.mismatches import ANY_BUILD
from gorpy.genome.ranges import Ends
from gorpy.kernels.text.cells import Text, padded
from gorpy.operators.join.intervals import JoinSide
from gorpy.operators.join.sweep import Pairs, sweep_join
from gorpy.operators.runs import VariantRows, in_variants
from gorpy.operators.variant_keys import UnkeyedAlleles
from gorpy.plan.words import Option

MAXSEG = Option("-maxseg n", "Accepted; it has no effect, since all coverage counts.")


def numbers_in(part: Part) -> Array:
    """Return the array behind a part that is known to be Numbers."""
    assert isinstance(part, Numbers)
    return part.values


def by_variant(call: Call, sample_bytes: int, matrix_of: Callable[[VariantRows], Array]) -> Stream:
    """Make a stream with a row for each variant: its own columns, and then its row of `matrix_of`'s matrix.

    That last column is a Numbers that can be sliced, but not printed. `sample_bytes` is the size of one variant's data
    for all the samples.
    """
    columns, max_variants = variant_columns(call), max(1, MATRIX_BYTES // sample_bytes)
    alleles = UnkeyedAlleles.of(call.schema, columns[2:])

    def rows(variants: VariantRows) -> Batch:
        alleles.require_same(variants.batch, variants.firsts[variants.numbers])
        return variants.columns(columns).append(Numbers(matrix_of(variants)))

    pieces = (each for whole in in_variants(call.stream, columns[2:]) for each in whole.cut(max_variants))
    schema = call.schema.rebuilt([*call.schema.pick(columns), "matrix"])
    return call.stream.derive(
        schema, call.context.workers.run(partial(rows, each) for each in pieces), call.stream.seeker
    )


def open_coverage(call: Call) -> Stream:
    """Open the command's last argument as the coverage: segments, each with a sample."""
    coverage = open_input(call.context, call.arguments[-1], genomic=True)
    if len(coverage.schema) < 4:
        raise call.misuse("The coverage needs a chromosome, a start, a stop and a sample.", call.arguments[-1])
    return coverage


def covered(
    call: Call, sites: Stream, coverage: Stream, read: Callable[[Batch], list[Array]], fuzz: int = 0
) -> Iterator[Pairs]:
    """Join the sites to the segments of the coverage that overlap them, and yield the pairs.

    A right row has a segment's three columns, and then the two numbers that `read` makes of it.
    """

    footprint = footprint_of(coverage.schema)

    def reduced(batch: Batch) -> Batch:
        stops = Numbers(footprint.intervals(batch)[1])
        return Batch(batch.size, [*batch.between(0, 2), stops, *map(Numbers, read(batch))], batch.origin, batch.loci)

    schema = coverage.schema.rebuilt([*coverage.schema.columns[:2], "stop", "sample", "depth"])
    right = coverage.transform(schema, reduced, kept=3 if footprint.ends is Ends.THIRD_COLUMN else 2)
    # Once its last base stands in column 3, a variant lies as a read does.
    side = JoinSide(SEGMENTS if footprint.shape is IntervalShape.SEG else READS)
    chunks = sweep_join(sites, JoinSide(POSITIONS), right, side, fuzz, any_build=call.has(ANY_BUILD))
    return (pairs for each in chunks for pairs in each.pairs())


def in_buckets(sites: Batch, buckets: SampleBuckets, values: Text) -> Batch:
    """Repeat each site for every bucket, and append the bucket's name and its cell of `values`."""
    rows, own = np.divmod(np.arange(values.size), buckets.names.size)
    return sites.take(rows).append(buckets.names.keys().take(own), values)


def bucket_bounds(buckets: SampleBuckets, sites: int) -> Ints:
    """Return the bounds of each site's buckets, among the values of all samples at so many sites."""
    samples = buckets.samples.size
    return np.append(np.arange(sites)[:, None] * samples + buckets.bounds[:-1], sites * samples)


def cut_into_buckets(codes: Array, buckets: SampleBuckets) -> Text:
    """Turn an array of sites by samples by characters into a cell for each site and bucket."""
    bounds = (bucket_bounds(buckets, len(codes)) * codes.shape[2]).astype(np.int32)
    return Text(padded(codes.ravel()), np.column_stack([bounds[:-1], bounds[1:] + 1]).ravel(), len(bounds) - 1, 2)
