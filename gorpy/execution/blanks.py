"""Tell the blanks that a join or a merge fills in, which are 0, from a source's own, which may be gaps.

The two look alike, so a column reads all in one way. If the source has a blank among its first rows, all are gaps: it
says that a value may be unknown. If it has none, they can only have been filled in, and are 0. Should a later row have
one after all, reading a blank as an integer is an error from then on.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

from gorpy.data.batch import Batch
from gorpy.data.blanks import blank_columns, gap_columns
from gorpy.data.columns import Blank, LazyBlank, with_fields
from gorpy.data.needs import Needs
from gorpy.data.schema import Schema
from gorpy.execution.inference import TypeSample
from gorpy.execution.seeker import ALL_COLUMNS
from gorpy.execution.stream import Stream


def before_filling(stream: Stream, columns: Iterable[int]) -> Stream:
    """Return the same rows, for a step that will fill blanks into these columns."""
    schema = stream.schema
    watched = gap_columns(schema, columns)
    if not watched:
        return stream
    sample, with_blanks = TypeSample(stream), set[int]()

    def watch(batch: Batch) -> Batch:
        with_blanks.update(blank_columns(batch, [column for column in watched if column not in with_blanks]))
        return batch

    def meaning(column: int, own: LazyBlank) -> Blank:
        # A row has been watched before any later step reads it, so a blank of its own is never taken for a fill.
        if sample.is_read and sample.needs(column) & (Needs.BLANK | Needs.TEXT):
            return own()
        return Blank.UNCLEAR if column in with_blanks and own() is not Blank.ZERO else Blank.ZERO

    blanks = [column.blank for column in schema.columns]
    for column in watched:
        blanks[column] = partial(meaning, column, blanks[column])
    changed = with_fields(schema.columns, blank=blanks)
    sampled = stream.derive(schema, sample.tasks(), sample)
    return sampled.transform(Schema(changed, schema.genomic, schema.info), watch, ALL_COLUMNS)
