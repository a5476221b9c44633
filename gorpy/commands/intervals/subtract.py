from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command, Role
from gorpy.commands.intervals._sides import segment_meetings
from gorpy.streams.arrays import Ints, rows_where, sort_words
from gorpy.streams.batch import Batch
from gorpy.streams.columns import Lines, Numbers
from gorpy.streams.ordering import KeyColumn, stable_order
from gorpy.streams.overlaps import Meeting
from gorpy.streams.ranges import FAR
from gorpy.streams.seeker import Through
from gorpy.streams.stream import BATCH_ROWS, Stream, Task


def subtract(call: Call) -> Stream:
    seeker = Through([call.stream.seeker], 2, skippable=False)
    return call.stream.derive(call.header.changed(call.header.names), _tasks(segment_meetings(call)), seeker)


def _tasks(meetings: Iterator[Meeting]) -> Iterator[Task]:
    """A piece waits until no later left row can give one before it. Those that wait lie on one chromosome."""
    waiting: list[Batch] = []
    for meeting in meetings:
        groups, starts, stops = meeting.probes()
        left, done = meeting.batch, 0
        while done < left.size:
            rest = groups[done:], starts[done:], stops[done:]
            rows, firsts, lasts, count = meeting.window.sweep.uncovered(*rest, 2 * BATCH_ROWS)
            rows, done = rows + done, done + count
            # The left rows from `first` on lie on the last one's chromosome.
            bounds = meeting.left.bounds - meeting.start
            first = int(rows.searchsorted(bounds[bounds.searchsorted(done - 1, "right") - 1]))
            chromosome, frontier = left.text(0)[done - 1], int(starts[done - 1])
            ready, later = [], []
            for held in waiting:
                is_later = _starts(held) >= (frontier if held.text(0)[0] == chromosome else FAR)
                ready.append(held.filter(~is_later))
                later.append(held.filter(is_later))
            late = first + rows_where(firsts[first:] >= frontier)
            later.append(_pieces(left, rows[late], firsts[late], lasts[late]))
            waiting = [Batch.concat(some)] if (some := [each for each in later if each.size]) else []
            yield partial(_settled, ready, left, *(np.delete(each, late) for each in (rows, firsts, lasts)))
    yield from (partial(_sorted, each) for each in waiting)


def _pieces(left: Batch, rows: Ints, starts: Ints, stops: Ints) -> Batch:
    return left.fitted().take(rows).replaced({1: Numbers(starts), 2: Numbers(stops)})


def _starts(pieces: Batch) -> Ints:
    return pieces.integers(1, "start")


def _settled(earlier: list[Batch], left: Batch, rows: Ints, starts: Ints, stops: Ints) -> Batch:
    batches = [each for each in [*earlier, _pieces(left, rows, starts, stops)] if each.size]
    return _sorted(Batch.concat(batches)) if batches else Batch(0, ())


def _sorted(pieces: Batch) -> Batch:
    """As SORT does it: ties go by the row's text."""
    starts, loci = _starts(pieces), pieces.loci
    keys: list[KeyColumn] = [loci.chromosomes] if len(loci.bounds) > 2 else []
    lines = pieces.spanning()
    return Batch(pieces.size, [Lines(lines.take(stable_order(*keys, sort_words(starts), lines)), pieces.width)])


COMMAND = Command(
    "SUBTRACT file|<(query)",
    "The parts of each segment that none of the other source's segments covers, with the row's other cells; sorted.",
    subtract,
    role=Role.GOR_STEP,
    arguments=(1, 1),
    examples=["gorrow chr1,0,3000 | subtract #genes#"],
)
