"""The SUBTRACT command, which cuts another source's segments out of the input's."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command
from gorpy.commands.intervals._sides import join_segments
from gorpy.data.arrays import Bools, Ints, rows_where, sort_words
from gorpy.data.batch import Batch
from gorpy.data.ordering import stable_order
from gorpy.data.parts import Numbers
from gorpy.execution.seeker import PassThroughSeeker
from gorpy.execution.stream import BATCH_ROWS, Stream, Task
from gorpy.genome.ranges import FAR
from gorpy.operators.join.sweep import JoinChunk
from gorpy.plan.contract import ARGUMENTS, WATCHING, Order
from gorpy.plan.words import Role

Found = tuple[Ints, Ints, Ints]  # each piece's left row, start and stop


def subtract(call: Call) -> Stream:
    """Give the uncovered pieces of each segment, in genomic order."""
    seeker = PassThroughSeeker([call.stream.seeker], 2)
    return call.stream.derive(call.schema.rebuilt(call.schema.columns), _tasks(join_segments(call)), seeker)


def _tasks(chunks: Iterator[JoinChunk]) -> Iterator[Task]:
    """Yield tasks that give the uncovered pieces in order.

    A piece waits until no later left row can give one before it. Those that wait lie on one chromosome.
    """
    waiting: list[Batch] = []
    for chunk in chunks:
        groups, starts, stops = chunk.probes()
        left, done = chunk.batch, 0
        while done < left.size:
            rest = groups[done:], starts[done:], stops[done:]
            rows, firsts, lasts, count = chunk.window.sweep.uncovered(*rest, 2 * BATCH_ROWS)
            rows, done = rows + done, done + count
            # The left rows from `first` on lie on the last one's chromosome.
            bounds = chunk.left.bounds - chunk.start
            first = int(rows.searchsorted(bounds[bounds.searchsorted(done - 1, "right") - 1]))
            chromosome, frontier = left.text(0)[done - 1], int(starts[done - 1])
            ready, later = [], []
            for held in waiting:
                is_later = _starts(held) >= (frontier if held.text(0)[0] == chromosome else FAR)
                ready.append(held.filter(~is_later))
                later.append(held.filter(is_later))
            late = first + rows_where(firsts[first:] >= frontier)
            later.append(_pieces(left, (rows, firsts, lasts), late))
            waiting = [Batch.concat(some)] if (some := [each for each in later if each.size]) else []
            is_left = np.ones(len(rows), np.bool_)
            is_left[late] = False
            for held in (each for each in ready if each.size):
                # Only the few new pieces that lie among those that waited are copied to them.
                stop = rows.searchsorted(chunk.left.batch.loci.run(held.text(0)[0])[1] - chunk.start)
                early = rows_where(is_left[:stop] & (firsts[:stop] <= _starts(held).max()))
                is_left[early] = False
                yield partial(_sorted, Batch.concat([held, _pieces(left, (rows, firsts, lasts), early)]))
            yield partial(_settled, left, (rows, firsts, lasts), is_left)
    yield from (partial(_sorted, each) for each in waiting)


def _pieces(left: Batch, found: Found, chosen: Ints) -> Batch:
    rows, starts, stops = (each.take(chosen) for each in found)
    return left.fitted().take(rows).replaced({1: Numbers(starts), 2: Numbers(stops)})


def _starts(pieces: Batch) -> Ints:
    return pieces.integers(1, "start")


def _settled(left: Batch, found: Found, is_chosen: Bools) -> Batch:
    chosen = rows_where(is_chosen)
    if left.text(0)[0] != left.text(0)[left.size - 1]:
        return _sorted(_pieces(left, found, chosen))
    # They are nearly in order, which NumPy's stable sort makes use of. Only the ties need their text.
    chosen = chosen[found[1].take(chosen).argsort(kind="stable")]
    starts = found[1].take(chosen)
    is_tie = np.zeros(len(chosen) + 1, np.bool_)
    is_tie[1:-1] = starts[1:] == starts[:-1]
    if len(ties := rows_where(is_tie[1:] | is_tie[:-1])):
        chosen[ties] = chosen[ties][
            stable_order(sort_words(starts[ties]), _pieces(left, found, chosen[ties]).joined_rows())
        ]
    return _pieces(left, found, chosen)


def _sorted(pieces: Batch) -> Batch:
    """Sort pieces as SORT does: ties go by the row's text."""
    if not pieces.size:
        return pieces
    return pieces.take(stable_order(pieces.text(0), sort_words(_starts(pieces)), pieces.joined_rows()))


COMMAND = Command(
    "SUBTRACT file|<(query)",
    "The parts of each segment that none of the other source's segments covers, with the row's other cells; sorted.",
    subtract,
    role=Role.GOR_STEP,
    arguments=(1, 1),
    contract=WATCHING._replace(order=Order.UNKNOWN).reading(ARGUMENTS),
    examples=["gorrow chr1,0,3000 | subtract #genes#"],
)
