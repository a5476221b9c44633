from __future__ import annotations

from functools import partial

import numpy as np

from gorpy.commands.call import Call, integer_of
from gorpy.commands.declaration import Command, Option
from gorpy.errors import DataError, ParsingError
from gorpy.kernels.cells import Text
from gorpy.kernels.render import join_groups, side_by_side
from gorpy.kernels.strings import character_counts, cut
from gorpy.streams.aggregates import FUNCTIONS, NUMERIC_ONLY, Lister, ReadAs
from gorpy.streams.arrays import Ints
from gorpy.streams.bins import GENOME_LENGTH, Whole, in_bins, in_windows
from gorpy.streams.columns import Numbers, Part
from gorpy.streams.groups import Grouping, Measure, grouped, share_of
from gorpy.streams.header import ColumnType, Header, LazyType
from gorpy.streams.seeker import Through
from gorpy.streams.stream import Stream


def group(call: Call) -> Stream:
    size = bin_size(call)
    steps = call.integer("-steps", 1, 1, 100)
    steps = 1 if isinstance(size, Whole) else min(steps, size)
    keys = list(dict.fromkeys(call.columns("-gc")))
    in_runs = call.has("-ordered") and steps == 1 and not (call.header.genomic and isinstance(size, Whole))
    leading = partial(_leading_columns, call, size)
    grouping = Grouping(
        keys, call.has("-count"), call.has("-cdist"), _measures(call, keys), _lister(call), in_runs, leading
    )
    stream = call.stream if size is Whole.GENOME else call.stream.in_order()
    if isinstance(size, int) and steps > 1:
        shares = call.context.workers.run(partial(share_of, grouping, rows) for rows in in_windows(stream, size, steps))
    else:
        shares = stream.each(lambda batch: share_of(grouping, in_bins(batch, size)))
    seeker = None if size is Whole.GENOME else Through([stream.seeker], 2, skippable=False)
    return stream.derive(_header(call.header, size, grouping), grouped(grouping, shares), seeker)


def bin_size(call: Call) -> int | Whole:
    if not call.header.genomic:
        if call.arguments:
            raise call.misuse(
                f"In NOR context there is no bin size, but {call.arguments[0].text} is given.", call.arguments[0]
            )
        return Whole.GENOME
    if not call.arguments:
        raise call.misuse("In GOR context a bin size is needed: a number of positions, chrom or genome.")
    word = call.arguments[0]
    return {"chr": Whole.CHROMOSOME, "gen": Whole.GENOME}.get(word.text[:3].lower()) or integer_of(word, least=1)


def _measures(call: Call, keys: list[int]) -> list[Measure]:
    options = {"-ac" if call.has("-ac") else "-sc": ReadAs.TEXT, "-ic": ReadAs.INTEGER, "-fc": ReadAs.FLOAT}
    readings = {column: read_as for option, read_as in options.items() for column in call.columns(option)}
    functions = [function for function in FUNCTIONS if call.has(f"-{function}")]
    if functions and not call.has("-gc", *options):
        raise ParsingError(
            f"-{functions[0]} needs columns to work on.", "Give -sc, -ic or -fc.", call.word(f"-{functions[0]}")
        )
    for column in sorted(readings.keys() & set(keys)):
        raise ParsingError(
            f"{call.header.names[column]} is both a grouping column and a value column.", "", call.word("-gc")
        )
    measures = (
        Measure(column, read_as, [f for f in functions if read_as is not ReadAs.TEXT or f not in NUMERIC_ONLY])
        for column, read_as in sorted(readings.items())
    )
    return [measure for measure in measures if measure.functions]


def _lister(call: Call) -> Lister:
    separator, most = call.cell("-s", b","), call.integer("-len", 0, 10, 1_000_000)

    def listed(items: Text, bounds: Ints) -> Text:
        lists = join_groups(items, bounds, separator)
        if not most or not (too_long := character_counts(lists) > most).any():
            return lists
        if call.has("-notruncate"):
            raise DataError(
                f"A set or list is longer than {most} characters.", "Raise -len, or leave it out.", call.word("-len")
            )
        starts = cut(lists, np.zeros(lists.size, np.int64), np.full(lists.size, most))
        return side_by_side([starts, Text.of([b"", b"..."]).take(too_long.astype(np.int64))], False)

    return listed


def _leading_columns(call: Call, size: int | Whole, chromosomes: Text, starts: Ints) -> list[Part]:
    if not call.header.genomic:
        return []
    if size is Whole.GENOME:
        stops = starts + GENOME_LENGTH
    elif size is Whole.CHROMOSOME:
        stops = np.array([call.context.genome.sizes.get(name, 0) for name in chromosomes.values()])
    else:
        stops = starts + size
    return [chromosomes, Numbers(starts)] if size == 1 else [chromosomes, Numbers(starts), Numbers(stops)]


def _header(header: Header, size: int | Whole, grouping: Grouping) -> Header:
    names = header.names[: header.fixed] if size == 1 or not header.genomic else [header.names[0], "bpStart", "bpStop"]
    types: list[LazyType | None] = [ColumnType.INTEGER if at else ColumnType.TEXT for at in range(len(names))]
    names += [header.names[column] for column in grouping.keys]
    types += [header.types[column] for column in grouping.keys]
    counts = ["allCount"] * grouping.count_rows + ["distCount"] * grouping.count_distinct
    names += counts
    types += [ColumnType.INTEGER] * len(counts)
    for measure in grouping.measures:
        names += [f"{function}_{header.names[measure.column]}" for function in measure.functions]
        types += [_type_of(function, measure, header) for function in measure.functions]
    return header.changed(names, types if header.is_typed else None)


def _type_of(function: str, measure: Measure, header: Header) -> LazyType | None:
    """None has the type inferred anew."""
    if function == "dis":
        return ColumnType.INTEGER
    if function in ("avg", "std"):
        return ColumnType.DOUBLE
    if function in ("set", "lis"):
        return None
    return header.types[measure.column]


COMMAND = Command(
    "GROUP [binsize] [options]",
    """One row for each bin and group, with counts and aggregates.

    In GOR the bin size is 1, a number of positions, chrom or genome; NOR takes none. Each aggregate applies to every
    value column, and is named as min_Depth. Cells of -ic and -fc columns that are not numbers are left out.""",
    group,
    arguments=(0, 1),
    options=[
        Option("-gc columns", "Divide each bin by the text of these columns."),
        Option("-sc columns", "Value columns, read as text."),
        Option("-ic columns", "Value columns, read as integers."),
        Option("-fc columns", "Value columns, read as floats."),
        Option("-ac columns", "An old name for -sc."),
        Option("-count", "allCount: the number of rows."),
        Option("-cdist", "distCount: the number of different rows."),
        Option("-min", "The least value."),
        Option("-med", "The median. Of two middle values, floats give the mean and the others the upper."),
        Option("-max", "The greatest value."),
        Option("-set", "The different values, in order."),
        Option("-lis", "All the values, in input order."),
        Option("-dis", "The number of different values."),
        Option("-avg", "The mean."),
        Option("-std", "The standard deviation, dividing by n."),
        Option("-sum", "The sum."),
        Option("-s separator", "What separates the items of -set and -lis; a comma by default."),
        Option("-len n", "Cut a set or list after n characters, and add three dots."),
        Option("-notruncate", "A set or list that is longer than -len is an error."),
        Option("-steps n", "Sliding windows: n of them start within each bin."),
        Option("-ordered", "A group is a run of rows with the same key, and is given as soon as it ends."),
        Option("-h", "Accepted; it has no effect."),
    ],
    examples=[
        "gor #dbsnp# | group chrom -count -avg -fc AF",
        "gor #wgsvars# | group 1 -gc Ref,Alt -lis -sc PN | top 3",
        "nor #wgsvars# | group -gc PN -count -max -ic Depth",
    ],
)
