"""Keep samples in scratch files, so that memory does not grow with their number.

Each sample has one value for each row of a `TargetLayout`.
"""

from __future__ import annotations

import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gorpy.data.arrays import Array, Doubles, Ints, changes_in, sort_words, stretch_numbers
from gorpy.data.batch import Batch
from gorpy.data.ordering import stable_order
from gorpy.errors import DataError, ResourceError, excerpt
from gorpy.formats.base.context import FileContext
from gorpy.formats.base.input_file import InputFile
from gorpy.kernels.relational.keys import KeyTable
from gorpy.kernels.text.cells import Text
from gorpy.kernels.text.substrings import trim
from gorpy.rma.tables import find_column, is_parquet, open_table, target_columns
from gorpy.session.task_pool import TaskPool
from gorpy.storage.paths import absolute

ROW = np.dtype([("probe", np.int64), ("target", np.int32), ("value", np.float64)])
HELD_ROWS = 1 << 20


class TargetLayout(NamedTuple):
    """The rows that every sample has, in the order of their targets' names and then of their probes."""

    kind: str  # probeset or transcript_cluster
    probes: Ints
    targets: Ints  # their numbers among the names
    names: list[bytes]

    @staticmethod
    def of(kind: str, probes: Ints, targets: Ints, names: Text) -> TargetLayout:
        """Sort pairs of a probe and a target into a layout, and number the targets anew in the order of their names."""
        order = stable_order(names.take(targets), sort_words(probes))
        bounds = changes_in(targets[order])
        return TargetLayout(
            kind, probes[order], stretch_numbers(bounds), names.take(targets[order[bounds[:-1]]]).values()
        )


class SamplePiece(NamedTuple):
    """The scratch files that hold one input table's rows of one sample."""

    rows: str  # the path of the ROWs
    names: str  # and of the names that their targets number


@contextmanager
def _scratch(path: str, mode: str) -> Iterator[Any]:
    try:
        with open(path, mode) as file:
            yield file
    except OSError as error:
        raise ResourceError(f"Cannot use the scratch file {path}: {error.strerror}.") from error


def save(path: str, thing: object) -> str:
    """Pickle a value into a scratch file, and return the file's path."""
    with _scratch(path, "wb") as file:
        pickle.dump(thing, file, pickle.HIGHEST_PROTOCOL)
    return path


def load(path: str) -> Any:
    """Return the value that `save` put in a scratch file."""
    with _scratch(path, "rb") as file:
        return pickle.load(file)


def append_values(path: str, values: Array) -> str:
    """Append an array's raw bytes to a scratch file, and return the file's path."""
    with _scratch(path, "ab") as file:
        file.write(np.ascontiguousarray(values))
    return path


def read_values(path: str, kind: Any, start: int = 0, count: int = -1) -> Array:
    """Read `count` values of the dtype `kind` from a scratch file, from the `start`th on. By default, read all."""
    with _scratch(path, "rb") as file:
        return np.fromfile(file, kind, count, offset=start * np.dtype(kind).itemsize)


def split_tables(pool: TaskPool, files: Sequence[str], value: str) -> tuple[TargetLayout, dict[str, list[SamplePiece]]]:
    """Split long tables into scratch files by sample, whatever order their rows have.

    Return the layout of the first sample, and each sample's pieces. `value` names the column of the values.
    """
    samples: dict[str, list[SamplePiece]] = {}
    kinds: dict[str, str] = {}
    calls = [partial(_split, name, absolute(name), value, pool.new_path()) for name in files]
    for name, (kind, pieces) in zip(files, pool.each(calls), strict=True):
        kinds.setdefault(kind, name)
        for sample, piece in pieces.items():
            samples.setdefault(sample, []).append(piece)
    if len(kinds) > 1:
        raise DataError(f"The tables have different targets: {' and '.join(f'{kinds[k]} has {k}' for k in kinds)}.")
    if not samples:
        raise DataError(f"{files[0]} has no rows.")
    names = KeyTable()
    rows = _rows(samples[min(samples)], names)
    layout = TargetLayout.of(kind, rows["probe"].copy(), rows["target"].astype(np.int64), names.keys())
    _refuse_duplicates(layout, min(samples))
    return layout, dict(sorted(samples.items()))


def _refuse_duplicates(layout: TargetLayout, sample: str) -> None:
    """Fail if every row repeats. When each sample is there twice, they agree, so `values_of` finds no fault."""
    is_repeat = (np.diff(layout.targets) == 0) & (np.diff(layout.probes) == 0)
    if (np.append(is_repeat, False) | np.append(False, is_repeat)).all():
        cure = "Is there an old copy of its table, or another array of that name? Each sample must be there once."
        raise DataError(f"Every row of the sample {excerpt(sample)} is there more than once.", cure)


def values_of(sample: str, pieces: Sequence[SamplePiece], layout: TargetLayout, first: str) -> Doubles:
    """Return a sample's values in the layout's order, and fail if its probes differ from the layout's.

    A probe that a target lists twice has its values in ascending order. `first` names the sample that gave the layout.
    """
    names = KeyTable()
    names.add(Text.of(layout.names))
    rows = _rows(pieces, names)
    probes, targets, values = rows["probe"].copy(), rows["target"].astype(np.int64), rows["value"].copy()
    order = stable_order(sort_words(targets), sort_words(probes), sort_words(values))
    own, wanted = np.column_stack([targets[order], probes[order]]), np.column_stack([layout.targets, layout.probes])
    if not np.array_equal(own, wanted):
        common = min(len(own), len(wanted))
        at = int(np.append((own[:common] != wanted[:common]).any(1), True).argmax())
        (target, probe), is_extra = min((each[at].tolist(), each is own) for each in (own, wanted) if at < len(each))
        has, lacks = (sample, first) if is_extra else (first, sample)
        raise DataError(
            f"The samples differ in their probes: {excerpt(has)} has a row for the probe {probe} of "
            f"{excerpt(names.keys()[target])} that {excerpt(lacks)} lacks.",
            "All samples must come from one annotation, and each must be there once.",
        )
    return values[order]


def _rows(pieces: Sequence[SamplePiece], names: KeyTable) -> Array:
    each = [read_values(piece.rows, ROW) for piece in pieces]
    for rows, piece in zip(each, pieces, strict=True):
        rows["target"] = names.add(Text.of(load(piece.names)))[rows["target"]]
    return np.concatenate(each)


def _split(name: str, path: str, value: str, stem: str, context: FileContext) -> tuple[str, dict[str, SamplePiece]]:
    stream = open_table(context, name, path)
    sample_at, probe_at, value_at = (find_column(stream.schema, name, [each])[1] for each in ("sample", "probe", value))
    kind, target_at = find_column(stream.schema, name, target_columns(None))
    samples, targets = KeyTable(), KeyTable()
    held: list[tuple[Ints, Array]] = []

    def parsed(batch: Batch) -> tuple[Text, Text, Array]:
        rows = np.empty(batch.fitted().size, ROW)
        rows["probe"], rows["value"] = batch.integers(probe_at, "probe"), batch.doubles(value_at, value)
        is_good = np.isfinite(rows["value"]) & (rows["value"] > 0)
        batch.refuse(~is_good, f"The {value} must be a positive number, on the linear scale.")
        return batch.text(sample_at), trim(batch.text(target_at)), rows

    def flush() -> None:
        owners, rows = map(np.concatenate, zip(*held, strict=True))
        order = owners.argsort(kind="stable")
        for own in np.split(order, changes_in(owners[order])[1:-1]):
            append_values(f"{stem}.{owners[own[0]]}", rows.take(own))
        held.clear()

    for sample, target, rows in stream.each(parsed):
        rows["target"] = targets.add(target)
        if sum(len(each) for each, _ in held) >= HELD_ROWS:
            flush()
        held.append((samples.add(sample), rows))
    if held:
        flush()
    elif not is_parquet(InputFile(context, name, path)):  # Spark does write empty parts
        raise DataError(f"{name} has no rows.", "Was it cut short? Make it again, or remove it.")
    save(stem, targets.keys().values())
    sample_names = (each.decode(errors="surrogateescape") for each in samples.keys().values())
    return kind, {sample: SamplePiece(f"{stem}.{number}", stem) for number, sample in enumerate(sample_names)}
