from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command, Option
from gorpy.commands.grouping._options import (
    KEYS,
    ORDERED,
    SUMMARY_OPTIONS,
    bin_size,
    is_in_runs,
    value_columns,
    wanted_summary,
)
from gorpy.errors import DataError, ParsingError
from gorpy.kernels.cells import Text
from gorpy.kernels.strings import character_counts, cut
from gorpy.streams.aggregates import Lister, Style
from gorpy.streams.arrays import Ints, sort_words
from gorpy.streams.batch import Batch
from gorpy.streams.bins import GENOME_LENGTH, Whole
from gorpy.streams.columns import Lines, Numbers, Part, glued
from gorpy.streams.gathering import Groups, Plan, gathered
from gorpy.streams.header import ColumnType, Header, LazyType
from gorpy.streams.lists import Lists
from gorpy.streams.ordering import stable_order
from gorpy.streams.seeker import Through
from gorpy.streams.stream import BATCH_ROWS, Stream, Task
from gorpy.streams.summaries import Measured, Summary, Wanted


def group(call: Call) -> Stream:
    size, keys = bin_size(call), call.distinct_columns("-gc")
    steps = call.integer("-steps", 1, 1, 100)
    steps = 1 if isinstance(size, Whole) else min(steps, size)
    wanted = wanted_summary(call, Style(_lister(call), averages_middles=True, keeps_spellings=True))
    for column in sorted(value_columns(call).keys() & set(keys)):
        problem = f"{call.header.names[column]} is both a grouping column and a value column."
        raise ParsingError(problem, "", call.word("-gc"))
    start = partial(Summarising, call, size, len(keys), wanted)
    plan = Plan(size, keys, is_in_runs(call, size) and steps == 1, wanted.read, start, steps)
    stream = call.stream if size is Whole.GENOME else call.stream.in_order()
    seeker = None if size is Whole.GENOME else Through([stream.seeker], 2, skippable=False)
    return stream.derive(_header(call.header, size, keys, wanted), gathered(stream, plan), seeker)


class Summarising:
    def __init__(self, call: Call, size: int | Whole, key_width: int, wanted: Wanted, groups: Groups) -> None:
        self._call, self._size, self._key_width, self._groups = call, size, key_width, groups
        self._summary = Summary(wanted)

    def add(self, batch: Batch, numbers: Ints, values: Measured) -> None:
        self._summary.add(numbers, values, len(self._groups))

    def results(self) -> Iterator[Batch | Task]:
        yield from self._batch().cut(BATCH_ROWS) if len(self._groups) > BATCH_ROWS else [self._batch]

    def _batch(self) -> Batch:
        """A row for each group: by bin, and within a bin in text order of the keys."""
        count = len(self._groups)
        leading, columns = self._leading_columns(), self._summary.columns(count)
        if not self._key_width:
            return Batch(count, [*leading, *columns])
        bins, keys = self._groups.bins(), self._groups.keys()
        order = stable_order(sort_words(bins), keys)
        bins = bins[order]
        columns.insert(0, Lines(keys, self._key_width))
        return Batch(count, [*(part.take(bins) for part in leading), *(part.take(order) for part in columns)])

    def _leading_columns(self) -> list[Part]:
        """A row for each bin."""
        size, chromosomes, starts = self._size, self._groups.chromosomes, self._groups.starts
        if not self._call.header.genomic:
            return []
        if size is Whole.GENOME:
            stops = starts + GENOME_LENGTH
        elif size is Whole.CHROMOSOME:
            stops = np.array([self._call.context.genome.sizes.get(name, 0) for name in chromosomes.values()])
        else:
            stops = starts + size
        return [chromosomes, Numbers(starts)] if size == 1 else [chromosomes, Numbers(starts), Numbers(stops)]


def _lister(call: Call) -> Lister:
    separator, most = call.cell("-s", b","), call.integer("-len", 0, 10, 1_000_000)

    def listed(items: Lists) -> Text:
        lists = items.joined(separator)
        if not most or not (too_long := character_counts(lists) > most).any():
            return lists
        if call.has("-notruncate"):
            raise DataError(
                f"A set or list is longer than {most} characters.", "Raise -len, or leave it out.", call.word("-len")
            )
        starts = cut(lists, np.zeros(lists.size, np.int64), np.full(lists.size, most))
        return glued(starts, Text.of([b"", b"..."]).take(too_long.astype(np.int64)))

    return listed


def _header(header: Header, size: int | Whole, keys: list[int], wanted: Wanted) -> Header:
    names = header.names[: header.fixed] if size == 1 or not header.genomic else [header.names[0], "bpStart", "bpStop"]
    types: list[LazyType | None] = [ColumnType.INTEGER if at else ColumnType.TEXT for at in range(len(names))]
    names += [header.names[column] for column in keys] + wanted.names(header)
    types += [header.types[column] for column in keys] + wanted.types(header)
    return header.changed(names, types if header.is_typed else None)


COMMAND = Command(
    "GROUP [binsize] [options]",
    """One row for each bin and group, with counts and aggregates.

    In GOR the bin size is 1, a number of positions, chrom or genome; NOR takes none. Each aggregate applies to every
    value column, and is named as min_Depth. Cells of -ic and -fc columns that are not numbers are left out.""",
    group,
    arguments=(0, 1),
    options=[
        KEYS,
        *SUMMARY_OPTIONS,
        Option("-len n", "Cut a set or list after n characters, and add three dots."),
        Option("-notruncate", "A set or list that is longer than -len is an error."),
        Option("-steps n", "Sliding windows: n of them start within each bin."),
        ORDERED,
    ],
    examples=[
        "gor #dbsnp# | group chrom -count -avg -fc AF",
        "gor #wgsvars# | group 1 -gc Ref,Alt -lis -sc PN | top 3",
        "nor #wgsvars# | group -gc PN -count -max -ic Depth",
    ],
)
