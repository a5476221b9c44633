"""The columns of unpacked keys, and the refusal of a key that is nowhere."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial

from gorpy.commands.call import Call
from gorpy.data.batch import Batch
from gorpy.data.columns import Blank, Column, ColumnRole
from gorpy.errors import DataError, GorError, Span, suggestion
from gorpy.execution.seeker import ALL_COLUMNS, PassThroughSeeker
from gorpy.execution.stream import Stream, Task, attempt, rows_of_task
from gorpy.formats.vcf.header import Definition
from gorpy.genome.ranges import Regions

LISTED_ROWS = 200  # whose keys are offered in a message


def key_column(name: str, definition: Definition, packed: Column) -> Column:
    """Make the column of a key that is unpacked from another. It is of the same variant as that one."""
    known = definition.column_type
    role = ColumnRole.KEY if packed.role in (ColumnRole.INFO, ColumnRole.FORMAT) else None
    column = Column(name, name, known, known is not None, Blank.GAP, role)
    return column._replace(definition=os.fsdecode(definition.line), is_joined=packed.is_joined)


class KeyWatch(PassThroughSeeker):
    """A watch for the wanted keys that no header declares. It fails at the end if no row had one of them.

    `has_key` says whether any of a batch's rows has a key, and `keys_in` lists those that some rows have. No row is
    skipped for a join until every key has been met.
    """

    def __init__(
        self,
        call: Call,
        word: Span,
        wanted: Sequence[bytes],
        declared: Mapping[bytes, Definition],
        has_key: Callable[[Batch, bytes], bool],
        keys_in: Callable[[Batch], Iterable[bytes]],
    ) -> None:
        super().__init__([call.stream.seeker], ALL_COLUMNS)
        self._call, self._word, self._has_key, self._keys_in = call, word, has_key, keys_in
        self._unseen = [key for key in wanted if key not in declared]
        self._declared, self._met = [*declared], list[bytes]()
        self._has_rows = False

    def watched(self) -> Stream:
        """Return the call's input, under this watch if a key needs it."""
        if not self._unseen:
            return self._call.stream
        self._call.context.before_finish(lambda: self._check(is_whole=False))
        return self._call.stream.derive(self._call.schema, self._rows(), self)

    def advance(self, regions: Regions) -> None:
        """Pass on a hint to skip rows, once every key has been met."""
        if not self._unseen:
            super().advance(regions)

    def _rows(self) -> Iterator[Batch | Task]:
        rest = self._call.stream.tasks()
        # The keys are tested before a task is drawn, so that none is lost.
        tasks = (task for _, task in zip(iter(lambda: bool(self._unseen), False), rest, strict=False))
        for batch, found, failure in self._call.context.workers.run(partial(self._searched, task) for task in tasks):
            self._unseen = [key for key in self._unseen if key not in found]
            if batch.size and not self._has_rows and self._unseen:
                self._met = [*(attempt(self._keys_in, batch.slice(0, min(batch.size, LISTED_ROWS)))[0] or ())]
            self._has_rows |= batch.size > 0
            yield batch
            if failure:
                raise failure
        within = self._call.within
        self._check(is_whole=self._has_rows and not (within and within.is_part))
        yield from rest

    def _searched(self, task: Task) -> tuple[Batch, list[bytes], GorError | None]:
        batch, failure = rows_of_task(task)
        found, _ = attempt(lambda rows: [key for key in self._unseen if self._has_key(rows, key)], batch)
        return batch, found or [], failure

    def _check(self, is_whole: bool) -> None:
        """Fail for a key that has not been met. If other rows may have it, that is only for a likely misspelling."""
        known = [*map(os.fsdecode, dict.fromkeys([*self._declared, *self._met]))]
        for key in map(os.fsdecode, self._unseen):
            is_misspelt = key.lower() in map(str.lower, known) or suggestion(key, map(os.fsdecode, self._declared))
            if is_whole or is_misspelt:
                listed = ", ".join(known[:40]) + (", ..." if len(known) > 40 else "")
                cure = suggestion(key, known) + (f"The keys include: {listed}" if known else "")
                problem = f"There is no key {key}: no header declares it, and no row that was read has it."
                raise DataError(problem, cure, self._word)
