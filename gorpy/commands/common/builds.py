"""Keep the rows of two genome builds from being merged unawares."""

from __future__ import annotations

from collections.abc import Callable

from gorpy.data.batch import Batch
from gorpy.data.schema import Contig
from gorpy.execution.seeker import ALL_COLUMNS
from gorpy.execution.stream import Stream
from gorpy.formats.merged_schema import are_united
from gorpy.genome.mismatches import check_one_build
from gorpy.genome.names import ByChromosome


def of_one_build(merged: Stream) -> Stream:
    """Return merged rows, which fail at a chromosome for which their sources declare different lengths."""
    contigs = merged.schema.info.contigs
    if contigs is None or not are_united(contigs):
        return merged
    disputed = ByChromosome({each.name: each for each in contigs() if each.other_length})
    if not disputed:
        return merged

    def checked(batch: Batch) -> Batch:
        for contig in filter(None, map(disputed.get, batch.loci.names)):
            check_one_build(contig)
        return batch

    return merged.transform(merged.schema, checked, ALL_COLUMNS)


def of_any_build(merged: Stream) -> Stream:
    """Return merged rows without the lengths on which their sources disagree, so that no later step objects."""
    return with_contigs(
        merged, lambda each: each._replace(length=None, other_length=None) if each.other_length else each
    )


def with_contigs(stream: Stream, changed: Callable[[Contig], Contig]) -> Stream:
    """Return the same rows, with a change to each contig that their source declares."""
    info, contigs = stream.schema.info, stream.schema.info.contigs
    if contigs is None:
        return stream
    return stream.relabel(stream.schema.with_info(info._replace(contigs=lambda: [*map(changed, contigs())])))
