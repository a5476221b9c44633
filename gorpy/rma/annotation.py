"""Read which probes belong to which target: from a table, a text CDF, or a Bioconductor pd.* package's SQLite file."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import closing
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gorpy.data.arrays import Ints, rows_where, sort_words
from gorpy.data.batch import Batch
from gorpy.data.cells import cells_are
from gorpy.data.ordering import stable_order
from gorpy.errors import DataError, excerpt
from gorpy.formats.base.context import FileContext
from gorpy.formats.base.input_file import InputFile
from gorpy.formats.text.chunks import pipe_reader, reader_of
from gorpy.formats.text.top import BYTE_ORDER_MARK
from gorpy.kernels.relational.keys import KeyTable
from gorpy.kernels.text.cells import Text
from gorpy.kernels.text.substrings import trim
from gorpy.rma.cel import Chip, unzipped
from gorpy.rma.tables import find_column, open_table, target_columns
from gorpy.storage.paths import absolute

Pairs = Iterable[tuple[Ints, Text]]

COMPLEMENTS = {b"AT", b"TA", b"CG", b"GC"}
SQL = {
    "probeset": "CAST(man_fsetid AS BLOB) AS target FROM pmfeature JOIN featureSet",
    "transcript_cluster": "CAST(transcript_cluster_id AS BLOB) AS target FROM pmfeature JOIN core_mps",
}
FETCHED_ROWS = 1 << 16
NO_TARGET = (b"", b"NA", b"#N/A", b"---")  # as R, spreadsheets and Affymetrix write it
# How files start that hold an annotation in a form that cannot be read.
OTHER_FORMS = {
    (b"RDX", b"RDA", b"X\n\0", b"BZh", b"\xfd7zXZ"): "an R data file",
    (b"C\0\0\0",): "a binary CDF",
}


class Annotation(NamedTuple):
    """The pairs of a probe and the target that it measures. Every pair is one observation, even if it is repeated."""

    kind: str  # probeset or transcript_cluster
    probes: Ints  # from 1
    targets: Ints  # their numbers among the names
    names: Text
    chip: Chip | None = None


def read_annotation(context: FileContext, name: str, kind: str | None) -> Annotation:
    """Read an annotation, in whichever form its first bytes show.

    `kind` chooses the targets, as "tc" or "ps". With None, they are transcript clusters if the file has those.
    """
    file, kinds, chip = InputFile(context, name, absolute(name)), target_columns(kind), None
    read = pipe_reader(name, reader_of(file))
    start = (read(20) + read(20)).removeprefix(BYTE_ORDER_MARK)
    for form in (OTHER_FORMS[starts] for starts in OTHER_FORMS if start.startswith(starts)):
        cure = "Save its columns probe and probeset (or transcript_cluster) as a TSV; docs/rma.md shows how."
        raise DataError(f"{name} is {form}, which gorpy does not read.", cure)
    if start.startswith(b"SQLite format 3"):
        kind, pairs = _from_sqlite(name, context.files.local(name, file.path), kinds)
    elif start.startswith(b"[CDF]"):
        if "probeset" not in kinds:
            raise DataError(f"{name} is a CDF, which has probesets and no transcript clusters.", "Give -a ps.")
        kind, (chip, pairs) = "probeset", _from_cdf(name, unzipped(file))
    else:
        kind, pairs = _from_table(context, name, kinds)
    names = KeyTable()
    numbered = [(probes, names.add(targets)) for probes, targets in pairs if len(probes)]
    if not numbered:
        raise DataError(f"{name} has no probe with a {kind}.")
    probes, targets = map(np.concatenate, zip(*numbered, strict=True))
    if probes.min() < 1:
        raise DataError(f"{name} has the probe {probes.min()}.", "Probes count from 1: y * columns + x + 1.")
    return Annotation(kind, probes, targets, names.keys(), chip)


def _from_table(context: FileContext, name: str, kinds: list[str]) -> tuple[str, Pairs]:
    stream = open_table(context, name, absolute(name))
    (_, probe), (kind, target) = find_column(stream.schema, name, ["probe"]), find_column(stream.schema, name, kinds)

    def pairs(batch: Batch) -> tuple[Ints, Text]:
        targets = trim(batch.fitted().text(target))
        batch = batch.filter(~np.any([cells_are(targets, each) for each in NO_TARGET], axis=0))
        return batch.integers(probe, "probe"), trim(batch.text(target))

    return kind, stream.each(pairs)


def _from_sqlite(name: str, path: str, kinds: list[str]) -> tuple[str, Pairs]:
    import sqlite3

    try:
        with closing(sqlite3.connect(f"{Path(path).as_uri()}?mode=ro", uri=True)) as database:
            has_clusters = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'core_mps'").fetchone()
            kind = kinds[0 if has_clusters else -1]
            cursor = database.execute(f"SELECT fid, fsetid, {SQL[kind]} USING (fsetid) WHERE target IS NOT NULL")
            names, pieces = KeyTable(), [np.empty((3, 0), np.int64)]
            while rows := cursor.fetchmany(FETCHED_ROWS):
                probes, probesets, targets = (map(itemgetter(at), rows) for at in range(3))
                numbers = np.fromiter(probes, np.int64), np.fromiter(probesets, np.int64)
                pieces.append(np.stack([*numbers, names.add(Text.of([*targets]))]))
    except (sqlite3.Error, TypeError, ValueError) as error:
        raise DataError(f"Cannot read {name} as the database of a pd.* package: {error}.") from error
    table = np.hstack(pieces)
    # A probe counts once in each probeset that holds it, and so may come several times in a cluster.
    kept = _first_of_equal(table[[0, 2]] if kind == "probeset" else table)
    return kind, [(table[0, kept], names.keys().take(table[2, kept]))]


def _first_of_equal(keys: Ints) -> Ints:
    """Return the numbers of the columns that repeat no earlier one. SQL's DISTINCT would take several times as long."""
    order = stable_order(*map(sort_words, keys))
    is_first = np.ones(len(order), np.bool_)
    is_first[order[1:]] = np.diff(keys[:, order]).any(axis=0)
    return rows_where(is_first)


def _from_cdf(name: str, content: bytes) -> tuple[Chip, Pairs]:
    def value(key: bytes, text: bytes) -> bytes:
        if not (found := re.search(rb"(?m)^%b=([^\r\n]*)" % key, text)):
            raise ValueError(f"it lacks {key.decode()}")
        return found[1]

    probes: list[int] = []
    targets: list[bytes] = []
    units, section = 0, content[:200]
    try:
        title = f"{value(b'Name', content).decode('latin-1')} ({Path(name).name})"  # either may be the chip's name
        chip = Chip(title, *(int(value(key, content)) for key in (b"Cols", b"Rows")))
        for section in content.split(b"\n["):
            units += bool(re.match(rb"Unit\d+_Block1\]", section))
            if not re.match(rb"Unit\d+_Block\d+\]", section):
                continue
            x, y, probe, base = map(value(b"CellHeader", section).split(b"\t").index, (b"X", b"Y", b"PBASE", b"TBASE"))
            cells = [line.split(b"\t") for line in re.findall(rb"(?m)^Cell\d+=([^\r\n]*)", section)]
            if len(cells) != int(value(b"NumCells", section)):
                raise ValueError("it has fewer or more cells than NumCells says")
            matches = [cell for cell in cells if (cell[probe] + cell[base]).upper() in COMPLEMENTS]
            probes += [int(cell[y]) * chip.columns + int(cell[x]) + 1 for cell in matches]
            targets += [value(b"Name", section)] * len(matches)
        if units < int(value(b"NumberOfUnits", content)):
            raise ValueError("the file ends before all its units have come")
        return chip, [(np.array(probes, np.int64), Text.of(targets))]
    except (ValueError, IndexError, OverflowError) as error:
        where = excerpt(section.partition(b"]")[0].lstrip(b"["), 40)
        raise DataError(f"The CDF {name} is damaged in [{where}]: {error}.") from error
