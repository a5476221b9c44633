"""Compute datasets. Each sample is a task, and what is needed more than once waits in a scratch folder."""

from __future__ import annotations

import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import count
from typing import Any, TypeVar

from gorpy.dialects.gmql.plan import Dataset, Regions, Sample, Stored, strands_of
from gorpy.errors import ResourceError
from gorpy.formats.gdm.reader import Metadata
from gorpy.formats.gdm.schema import Schema
from gorpy.formats.gdm.writer import new_dataset, write_sample
from gorpy.formats.request import STORED_ROWS
from gorpy.scripts.executors import explained, open_executor
from gorpy.scripts.run import Run, cores
from gorpy.storage.output import new_file
from gorpy.streams.batch import Batch
from gorpy.streams.context import Context, Settings

T = TypeVar("T")
SORT_BYTES = 200 << 20  # for each task


class Evaluation:
    """The Runner of some datasets, which share what they have in common."""

    def __init__(self, executor: Executor, workers: int, scratch: str, wanted: Sequence[Dataset]) -> None:
        self._executor, self._workers, self._scratch, self._numbers = executor, workers, scratch, count()
        self._samples: dict[Dataset, list[Sample]] = {}
        self._uses = Counter(wanted)
        waiting = [*self._uses]
        while waiting:
            for each in waiting.pop().inputs:
                waiting += [each] * (each not in self._uses)
                self._uses[each] += 1

    def samples(self, dataset: Dataset) -> list[Sample]:
        if dataset not in self._samples:
            samples = dataset.make(self, *[self.samples(each) for each in dataset.inputs])
            is_dear = self._uses[dataset] > 1 and not all(sample.name for sample in samples)
            self._samples[dataset] = self.stored(samples, dataset.schema) if is_dear else samples
        return self._samples[dataset]

    def each(self, calls: Sequence[Callable[[Context], T]]) -> list[T]:
        settings = Settings(threads=max(1, self._workers // max(len(calls), 1)), sort_bytes=SORT_BYTES)
        try:
            return list(self._executor.map(partial(_in_run, settings), calls))
        except Exception as error:
            raise explained(error) from error.__cause__

    def stored(self, samples: Sequence[Sample], schema: Schema) -> list[Sample]:
        fresh = [sample.regions for sample in samples if not isinstance(sample.regions, Stored)]
        paths = (f"{self._scratch}/{number}{STORED_ROWS}" for number in self._numbers)
        made = iter(self.each([partial(_store, regions, schema, next(paths)) for regions in fresh]))
        return [each if isinstance(each.regions, Stored) else each._replace(regions=next(made)) for each in samples]


@contextmanager
def evaluating(
    wanted: Sequence[Dataset], workers: int = 0, cluster: str | None = None, folder: str | None = None
) -> Iterator[Evaluation]:
    """The scratch folder is made in `folder`, which a cluster's machines must share; by default, the temporary one."""
    workers = workers if workers > 0 else cores()
    try:
        scratch = tempfile.TemporaryDirectory(".tmp", ".gmql.", folder, ignore_cleanup_errors=True)
    except OSError as error:
        raise ResourceError(f"Cannot write in {folder or tempfile.gettempdir()}: {error.strerror}.") from error
    with scratch, open_executor(cluster, workers) as executor:
        yield Evaluation(executor, workers, os.path.abspath(scratch.name), wanted)


def materialize(
    outputs: Mapping[str, Dataset], is_gtf: bool, workers: int = 0, cluster: str | None = None
) -> dict[str, int]:
    """Write datasets to these paths, and give their numbers of samples. None appears until all are complete."""
    counts = {}
    with ExitStack() as stack:
        drafts = [
            stack.enter_context(new_dataset(path, os.path.abspath(path), dataset.schema, is_gtf))
            for path, dataset in outputs.items()
        ]
        with evaluating([*outputs.values()], workers, cluster, os.path.dirname(drafts[0])) as evaluation:
            for draft, (path, dataset) in zip(drafts, outputs.items(), strict=True):
                files = (f"S_{number:05}.{'gtf' if is_gtf else 'gdm'}" for number in count())
                calls = [
                    partial(
                        _write, each.regions, dataset.schema, each.metadata, f"{path}/files/{file}", f"{draft}/{file}"
                    )
                    for each, file in zip(evaluation.samples(dataset), files, strict=False)
                ]
                counts[path] = sum(evaluation.each(calls))
    return counts


def _in_run(settings: Settings, call: Callable[[Context], T]) -> T:
    with Run(settings) as run:
        return call(run)


def _require_folder(path: str) -> None:
    if not os.path.isdir(os.path.dirname(path)):
        problem = f"The script has been stopped, or the worker on {os.uname().nodename} cannot see {path}."
        raise ResourceError(problem, "A cluster's machines must share the folders of the datasets and of the output.")


def _write(regions: Regions, schema: Schema, metadata: Metadata, name: str, path: str, context: Context) -> bool:
    _require_folder(path)
    return write_sample(regions(context), schema, metadata, name, path)


def _store(regions: Regions, schema: Schema, path: str, context: Context) -> Stored:
    def work(batch: Batch) -> tuple[Any, int, bool]:
        return batch.lines().content(), batch.size, not strands_of(batch).all()

    _require_folder(path)
    stream, rows, lacks_strands = regions(context), 0, False
    with new_file("a scratch file", path) as file:
        file.write(b"\t".join(b"c%d" % column for column in range(len(stream.header))) + b"\n")
        for content, size, lacks in stream.each(work):
            file.write(content)
            rows, lacks_strands = rows + size, lacks_strands or lacks
    return Stored(path, schema, rows, lacks_strands)
