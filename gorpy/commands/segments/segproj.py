from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command, Option, Role
from gorpy.commands.segments._stops import require_columns, stops_of
from gorpy.streams.arrays import changes_in, rows_where, sort_words
from gorpy.streams.batch import Batch, Selection
from gorpy.streams.columns import Numbers, Part, as_columns
from gorpy.streams.header import ColumnType
from gorpy.streams.ordering import stable_order
from gorpy.streams.ranges import FAR
from gorpy.streams.segments import Round, Segments, in_rounds
from gorpy.streams.stream import Stream


def segproj(call: Call) -> Stream:
    require_columns(call, "a stop")
    header, columns = call.header, call.distinct_columns("-gc")
    if {1, 2} & set(columns):
        raise call.misuse("The start and the stop cannot be grouping columns.", call.word("-gc"))
    call.integer("-maxseg", 1, least=1)
    keys, flank, summed = Selection(columns), call.integer("-f", 0, least=0), call.column(["-sumcol"], header)

    def read(batch: Batch) -> tuple[Segments, int]:
        loci, stops = batch.loci, stops_of(batch)
        starts = loci.positions
        if flank:
            starts = np.minimum(starts, np.maximum(starts - flank, 0))
            stops = np.maximum(stops, np.minimum(stops + flank, call.context.genome.sizes_at(loci, FAR)))
        for row in rows_where(stops < starts)[:1].tolist():
            raise batch.error(row, "This segment stops before it starts.")
        weights = np.ones(batch.size, np.int64) if summed is None else batch.integers(summed, "value to sum")
        segments = Segments(loci.chromosomes, keys.key(batch), np.minimum(starts, stops - 1), stops, weights)
        return segments, loci.last[1] - flank - 1

    def build(depths: Segments) -> Batch:
        leading: list[Part] = [depths.chromosomes, Numbers(depths.starts), Numbers(depths.stops)]
        return Batch(depths.size, [*leading, *as_columns(depths.keys, keys.width), Numbers(depths.weights)])

    kept = header.selected([0, 1, 2, *columns])
    kept.types[2] = ColumnType.INTEGER if header.is_typed else None
    shape = call.stream.derive(kept.extended(["segCount"], [ColumnType.INTEGER]), [])
    return shape.derive(shape.header, in_rounds(shape, call.stream.each(read), _depths, bool(columns), build))


def _depths(given: Round) -> tuple[Iterable[Segments], Segments]:
    """A group's weights add up to nothing by its last cut, so one running sum serves all the groups."""
    segments, groups, frontiers = given
    points, owners = np.concatenate([segments.starts, segments.stops]), np.tile(groups, 2)
    order = stable_order(sort_words(owners), sort_words(points))
    lasts = changes_in(owners[order], points[order])[1:] - 1
    depths = np.concatenate([segments.weights, -segments.weights])[order].cumsum()[lasts]
    cuts, rows = points[order[lasts]], order[lasts] % segments.size
    is_final = cuts <= frontiers[rows]
    done = rows_where((depths[:-1] != 0) & is_final[1:])
    finished = segments.take(rows[done])._replace(starts=cuts[done], stops=cuts[done + 1], weights=depths[done])
    reached = np.full(groups.max() + 1, -FAR)
    np.maximum.at(reached, groups[rows[is_final]], cuts[is_final])
    rest = segments._replace(starts=np.maximum(segments.starts, reached[groups]))
    return [finished], rest.take(rows_where(segments.stops > frontiers))


COMMAND = Command(
    "SEGPROJ [options]",
    """Depth of coverage: a row for each stretch between two starts or stops, with the number of segments over it.

    Stretches that none covers are left out. An empty segment counts as the base before its stop.""",
    segproj,
    role=Role.GOR_STEP,
    needs_order=True,
    options=[
        Option("-gc columns", "Work on each group apart, and sort the result."),
        Option("-sumcol column", "Sum these integers instead of counting."),
        Option("-f n", "First widen each segment by n on both sides, within its chromosome."),
        Option("-maxseg n", "Accepted; it has no effect."),
    ],
    examples=["gor #genes# | segproj | top 4"],
)
