"""Write a Parquet file. The rows wait until all have been seen, so that each column's type fits them all."""

from __future__ import annotations

from enum import IntFlag
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gorpy.errors import DataError
from gorpy.formats.request import WriteRequest
from gorpy.kernels.cells import Text
from gorpy.kernels.characters import count_byte, first_codes
from gorpy.kernels.numbers import Kind
from gorpy.kernels.pieces import trim
from gorpy.kernels.strings import cut, equal
from gorpy.storage.output import new_table
from gorpy.streams.arrow import number_array, text_array
from gorpy.streams.batch import Batch
from gorpy.streams.columns import INTEGERS, as_doubles, as_integers, print_numbers
from gorpy.streams.filling import each_full
from gorpy.streams.spilling import Spool
from gorpy.streams.stream import Stream, Task

GROUP_BYTES = 16 << 20  # a seek reads a whole row group
FULL_BYTES = 256 << 10


class Needs(IntFlag):
    """What some cell of a column rules out."""

    LONG = 1
    DOUBLE = 2
    TEXT = 4
    ALL_DIGITS = 8  # it has more than a double is sure to keep
    RESPELLING = 16  # as a double it would be printed otherwise


def write_table(stream: Stream, name: str, path: str, request: WriteRequest) -> None:
    header, spool = stream.header, Spool(stream.context)
    needs = [Needs.TEXT if column < header.genomic else Needs(0) for column in range(len(header))]

    def examined(batch: Batch) -> tuple[Batch, list[Needs]]:
        return batch, [known if Needs.TEXT in known else _needs(batch.text(at)) for at, known in enumerate(needs)]

    for batch, found in each_full(stream, examined, FULL_BYTES):
        needs = [known | more for known, more in zip(needs, found, strict=True)]
        spool.add(batch, np.empty(0, np.int64))
    schema = pa.schema([(each, _type(need)) for each, need in zip(header.names, needs, strict=True)])
    tables = (partial(_table, name, schema, task) for task in spool.replay(lambda batch, _: batch))
    options = {"compression": "zstd", "compression_level": max(request.level, 1), "write_page_checksum": True}
    options |= {"dictionary_pagesize_limit": 1 << 16, "store_schema": False}
    with new_table(name, path, request.md5) as output:
        with pq.ParquetWriter(pa.PythonFile(output, "w"), schema, **options) as writer:
            held: list[Any] = []
            for table in stream.context.workers.run(tables):
                held.append(table)
                if sum(each.nbytes for each in held) >= GROUP_BYTES:
                    writer.write_table(pa.concat_tables(held))
                    held = []
            writer.write_table(pa.concat_tables(held)) if held else None
        output.add_md5(request.md5)


def _needs(text: Text) -> Needs:
    doubles, lengths = as_doubles(text), text.lengths()
    if doubles.seen & (Kind.other | Kind.gap | Kind.loose_word) or trim(text).byte_count() < text.byte_count():
        return Needs.TEXT
    signs = first_codes(text)
    after_sign = (signs == ord("-")).astype(np.int64)
    first, second = (first_codes(cut(text, after_sign + at, lengths)) for at in (0, 1))
    is_integer, size = doubles.kinds & INTEGERS > 0, np.abs(doubles.values)
    is_padded = (first == ord("0")) & (((second >= ord("0")) & (second <= ord("9"))) | (is_integer & (after_sign > 0)))
    is_lost = (doubles.kinds == Kind.decimal) & (np.isinf(size) | (size < 1e-307))
    if is_lost.any():  # but for a plain zero
        is_lost &= count_byte(text, ord("e")) + count_byte(text, ord("E")) > 0
    if (is_padded | is_lost | (signs == ord("+"))).any():
        return Needs.TEXT
    needs = Needs.LONG * bool(doubles.seen & Kind.long) | Needs.DOUBLE * bool(doubles.seen & ~(INTEGERS | Kind.empty))
    needs |= Needs.ALL_DIGITS * bool(((lengths > 16) | (is_integer & (size >= 2.0**53))).any())
    is_respelt = doubles.seen & INTEGERS or not (equal(print_numbers(doubles.values), text) | (lengths == 0)).all()
    return Needs(needs | Needs.RESPELLING * bool(is_respelt))


def _type(needs: Needs) -> Any:
    if Needs.TEXT in needs or Needs.DOUBLE | Needs.ALL_DIGITS | Needs.RESPELLING in needs:
        return pa.string()
    return pa.float64() if Needs.DOUBLE in needs else pa.int64() if Needs.LONG in needs else pa.int32()


def _table(name: str, schema: Any, task: Task) -> Any:
    batch, arrays = task(), []
    for column, field in enumerate(schema):
        if field.type == pa.string():
            arrays.append(text_array(batch.text(column), pa.string()))
        else:
            reading = (as_doubles if field.type == pa.float64() else as_integers)(batch.column(column))
            values = reading.values.astype(np.int32) if field.type == pa.int32() else reading.values
            arrays.append(number_array(values, reading.kinds != Kind.empty))
        try:
            arrays[-1].validate(full=True)
        except pa.ArrowInvalid as error:
            raise DataError(f"Cannot write {name}: the column {field.name} holds text that is not UTF-8.") from error
    return pa.Table.from_arrays(arrays, schema=schema)
