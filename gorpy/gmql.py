"""GMQL from Python: what RGMQL gives R. docs/gmql.md describes it.

A parameter is written as in a script, and has the same name. Regions in memory are 1-based and closed.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partialmethod
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gorpy.dialects.gmql import plan
from gorpy.dialects.gmql.running import evaluating, materialize
from gorpy.dialects.gmql.script import applied, compile_script
from gorpy.dialects.gmql.sources import held_dataset, stored_dataset
from gorpy.dialects.gmql.syntax import Input
from gorpy.errors import DataError, ParsingError, needing_extra, suggestion
from gorpy.formats.gdm.reader import Metadata
from gorpy.formats.gdm.schema import LEFT, PARSERS, Schema
from gorpy.scripts.run import Run
from gorpy.streams.batch import Batch
from gorpy.streams.columns import Numbers
from gorpy.streams.context import Settings

if TYPE_CHECKING:
    import pandas

__all__ = [
    "Dataset",
    "Sample",
    "Session",
    "export_dataset",
    "filter_and_extract",
    "import_dataset",
    "metadata_table",
]

Path = str | os.PathLike[str]
Parameter = str | int | bool | Sequence[str] | None
COORDINATES = ["chr", "start", "end", "strand"]


class Sample(NamedTuple):
    """`regions` has the columns chr, start, end and strand, and then the fields. An attribute may repeat."""

    regions: pandas.DataFrame
    metadata: list[tuple[str, str]]


Samples = Mapping[str, Any]  # each a Sample, a pair like it, or only a frame


class Session:
    """Where datasets are read from and run, and the queue of those to be written."""

    def __init__(
        self, datasets: Path = ".", *, gtf: bool = False, workers: int = 0, cluster: str | None = None
    ) -> None:
        self._folder, self._gtf, self._workers, self._cluster = os.path.abspath(datasets), gtf, workers, cluster
        self._queue: dict[str, plan.Dataset] = {}

    def read(self, dataset: Path, parser: str | None = None) -> Dataset:
        """A folder. `parser`, such as narrowpeak, takes the place of its schema."""
        if parser and parser.lower() not in (*PARSERS, "customparser"):
            raise ParsingError(f"There is no parser {parser}.", suggestion(parser, PARSERS).strip())
        with Run(Settings()) as run:
            path, layout = os.path.join(self._folder, dataset), PARSERS.get((parser or "").lower())
            return Dataset(self, stored_dataset(run.files, os.fspath(dataset), path, layout))

    def read_frames(self, samples: Samples) -> Dataset:
        """Anything that Arrow can read serves as a frame. Metadata is a list of pairs, or a dict."""
        return Dataset(self, _held(samples, (("application", "RGMQL"), ("provider", "PoliMi"))))

    def run(self, script: str, out: Path = ".") -> None:
        """A script's text."""
        with Run(Settings()) as run:
            named = compile_script(script, run.files, self._folder)
        materialize({os.path.join(out, name): each for name, each in named.items()}, self._gtf, *self._where)

    def execute(self) -> None:
        """Write all that has been collected. None of it appears unless all does."""
        if not self._queue:
            raise ParsingError("There is nothing to execute.", "Call collect() on a dataset first.")
        queue, self._queue = self._queue, {}
        materialize(queue, self._gtf, *self._where)

    @property
    def _where(self) -> tuple[int, str | None]:
        return self._workers, self._cluster


class Dataset:
    """A lazy plan. Its operators check their parameters at once. Two inputs are called left and right."""

    def __init__(self, session: Session, dataset: plan.Dataset) -> None:
        self._session, self._dataset = session, dataset

    def __repr__(self) -> str:
        return f"<gorpy.gmql.Dataset with the fields {', '.join(self.fields) or 'none'}>"

    @property
    def fields(self) -> list[str]:
        return [field.name for field in self._dataset.schema]

    def select(
        self,
        metadata: str | None = None,
        *,
        region: str | None = None,
        semijoin: tuple[Parameter, Dataset] | None = None,
        is_in: bool = True,
    ) -> Dataset:
        """`semijoin` is some attributes and another dataset."""
        by = semijoin and f"{_spelt(semijoin[0])} {'IN' if is_in else 'NOT IN'} other"
        others = {"other": semijoin[1]._dataset} if semijoin else {}
        text = _parameters(metadata, {"region": region, "semijoin": by})
        return Dataset(self._session, applied("SELECT", text, [Input("left", self._dataset)], others))

    def _unary(self, operator: str, first: Parameter = None, /, **named: Parameter) -> Dataset:
        inputs = [Input("left", self._dataset)]
        return Dataset(self._session, applied(operator, _parameters(first, named), inputs, {}))

    def _binary(self, operator: str, other: Dataset, first: Parameter = None, /, **named: Parameter) -> Dataset:
        inputs = [Input("left", self._dataset), Input("right", other._dataset)]
        return Dataset(self._session, applied(operator, _parameters(first, named), inputs, {}))

    def _covering(self, operator: str, least: int | str, most: int | str, /, **named: Parameter) -> Dataset:
        return self._unary(operator, f"{least}, {most}", **named)

    project = partialmethod(_unary, "PROJECT")
    extend = partialmethod(_unary, "EXTEND")
    merge = partialmethod(_unary, "MERGE")
    group = partialmethod(_unary, "GROUP")
    order = partialmethod(_unary, "ORDER")
    union = partialmethod(_binary, "UNION")
    difference = partialmethod(_binary, "DIFFERENCE")
    map = partialmethod(_binary, "MAP")
    join = partialmethod(_binary, "JOIN")
    cover = partialmethod(_covering, "COVER")
    flat = partialmethod(_covering, "FLAT")
    summit = partialmethod(_covering, "SUMMIT")
    histogram = partialmethod(_covering, "HISTOGRAM")

    def collect(self, name: str = "ds1", out: Path = ".") -> Session:
        """Queue it to be written to out/name, when the session executes."""
        if (path := os.path.abspath(os.path.join(out, name))) in self._session._queue:
            raise ParsingError(f"{path} has been collected already.", "Give another name.")
        self._session._queue[path] = self._dataset
        return self._session

    def take(self, rows: int = 0) -> dict[str, Sample]:
        """Run it here. It gives the samples that have regions, and at most so many of each; 0 is all."""
        samples = (sample for _, sample in self._in_memory(rows) if len(sample.regions))
        return {f"S_{number}": sample for number, sample in enumerate(samples, 1)}

    def _in_memory(self, rows: int = 0) -> list[tuple[str, Sample]]:
        with evaluating([self._dataset], self._session._workers) as evaluation:
            return [
                (each.name, Sample(_frame(each.regions, self._dataset.schema, rows), [*each.metadata]))
                for each in evaluation.samples(self._dataset)
            ]


def import_dataset(path: Path) -> dict[str, Sample]:
    """A stored dataset in memory, by the names of its files."""
    return dict(Session().read(path)._in_memory())


def export_dataset(samples: Samples, out: Path, gtf: bool = False) -> None:
    """Write out/files."""
    materialize({os.fspath(out): _held(samples, (("Application", "R-GMQL"), ("Provider", "Polimi")))}, gtf, workers=1)


def metadata_table(dataset: Path | Dataset, show_value: bool = False) -> pandas.DataFrame:
    """Attributes by samples: whether each has it; or its values, joined by commas."""
    with needing_extra("pandas", "metadata_table"):
        import pandas
    lazy = (dataset if isinstance(dataset, Dataset) else Session().read(dataset))._dataset
    with evaluating([lazy]) as evaluation:
        samples = evaluation.samples(lazy)
    names = [each.name for each in samples]
    names = names if all(names) and len({*names}) == len(names) else [f"S_{at + 1}" for at in range(len(names))]
    columns: dict[str, dict[str, str]] = {name: {} for name in names}
    for values, sample in zip(columns.values(), samples, strict=True):
        for key, value in sample.metadata:
            values[key] = f"{values[key]},{value}" if key in values else value
    table = pandas.DataFrame(columns).sort_index()
    return table if show_value else table.notna()


def filter_and_extract(
    data: Path | Samples,
    metadata: Sequence[str] | None = None,
    metadata_prefix: str = "",
    region_attributes: Sequence[str] | None = None,
    suffix: str = "antibody_target",
    all_but: Sequence[str] | None = None,
) -> pandas.DataFrame:
    """Regions by samples, such as those of a MAP, which must all have the same regions.

    It keeps the samples that have one of the attributes `metadata_prefix + metadata`, which for a folder are patterns.
    Each gives a column for each of `region_attributes`, or for `all_but` some, named with its attribute that ends in
    `suffix`. Names that would be equal get a number.
    """
    with needing_extra("pandas", "filter_and_extract"):
        import pandas
    is_held = isinstance(data, Mapping)
    dataset = Session().read_frames(data) if isinstance(data, Mapping) else Session().read(data)
    patterns = [
        f"^{re.escape(metadata_prefix + each)}$" if is_held else metadata_prefix + each for each in _listed(metadata)
    ]
    fields = _listed(region_attributes) if all_but is None else [f for f in dataset.fields if f not in _listed(all_but)]
    for name in {*fields, *_listed(all_but)} - {*dataset.fields}:
        raise ParsingError(f"There is no field {name}.", f"The fields are: {', '.join(dataset.fields)}.")
    columns: dict[str, Any] = {}
    first = None
    for name, (regions, pairs) in dataset._in_memory():
        if patterns and not any(re.search(pattern, key) for pattern in patterns for key, _ in pairs):
            continue
        regions = regions.sort_values(COORDINATES, kind="stable", ignore_index=True)
        first = regions[COORDINATES] if first is None else first
        if not first.equals(regions[COORDINATES]):
            raise DataError(f"The sample {name} has other regions than the first.", "MAP gives samples that agree.")
        ending = next((f".{value}" for key, value in pairs if key.endswith(suffix)), "")
        for field in fields:
            names = (field + ending + f".{number}" * bool(number) for number in range(len(columns) + 1))
            columns[next(each for each in names if each not in columns)] = regions[field]
    if first is None:
        raise DataError(f"No sample has one of the attributes {', '.join(patterns)}.")
    return pandas.concat([first, pandas.DataFrame(columns, index=first.index)], axis=1)


def _listed(names: Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else [*(names or ())]


def _spelt(value: Parameter) -> str:
    return str(value) if value is None or isinstance(value, str | int) else ", ".join(value)


def _parameters(first: Parameter, named: Mapping[str, Parameter]) -> str:
    given = [f"{name}: {_spelt(value)}" for name, value in named.items() if value is not None]
    return "; ".join([_spelt(first), *given] if first else given)


def _held(samples: Samples, default: Metadata) -> plan.Dataset:
    from gorpy.api.session import as_table

    def held(name: str, sample: Any) -> tuple[Any, Metadata]:
        frame, given = sample if isinstance(sample, tuple) else (sample, ())
        pairs: Iterable[tuple[object, object]] = given.items() if isinstance(given, Mapping) else given
        metadata = tuple(sorted({(str(key), str(value)) for key, value in pairs}))
        if any(re.search(r"[\t\r\n]", key) or re.search(r"[\r\n]", value) for key, value in metadata):
            raise DataError(f"The metadata of the sample {name} has a line break, or a tab in an attribute's name.")
        return as_table(name, frame), metadata or default

    return held_dataset({name: held(name, sample) for name, sample in samples.items()})


def _frame(regions: plan.Regions, schema: Schema, rows: int) -> pandas.DataFrame:
    with needing_extra("pandas", "Regions in memory"):
        import pandas  # noqa: F401
    import pyarrow as pa

    from gorpy.api.tables import collected

    def one_based(batch: Batch) -> Batch:
        return batch.replaced({LEFT: Numbers(plan.ends_of(batch)[0] + np.int64(1))})

    def first(batches: Iterable[Batch], wanted: int) -> Iterable[Batch]:
        for batch in batches:
            yield batch.slice(0, min(wanted, batch.size))
            if (wanted := wanted - batch.size) <= 0:
                break

    kinds = ["str", "int", "int", "str", *("float" if field.is_number else "str" for field in schema)]
    with Run(Settings()) as run:
        stream = regions(run)
        header = stream.header.named_as_given([f"c{at}" for at in range(len(kinds))], stream.header.types)
        stream = stream.transform(header, one_based)
        stream = stream.derive(header, first(stream.batches(), rows)) if rows else stream
        table: pa.Table = collected(stream, dict(zip(header.names, kinds, strict=True)))
    return table.rename_columns([*COORDINATES, *(field.name for field in schema)]).to_pandas()
