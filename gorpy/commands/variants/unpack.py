"""The UNPACK command, which turns the keys of INFO, attributes or BAM tags into columns."""

from __future__ import annotations

import re

from gorpy.commands.call import Call
from gorpy.commands.common.source_options import tag_list
from gorpy.commands.declaration import Command
from gorpy.commands.variants._keys import KeyWatch, key_column
from gorpy.data.batch import Batch
from gorpy.data.cells import cells_are
from gorpy.data.columns import ColumnRole
from gorpy.execution.stream import Stream
from gorpy.formats.vcf.header import UNDECLARED, definitions
from gorpy.kernels.text.attributes import attribute
from gorpy.kernels.text.cells import Text
from gorpy.language.scanning import as_bytes
from gorpy.plan.contract import ROW_WISE
from gorpy.plan.words import Option

PACKED = ("INFO", "Attributes", "TAG_VALUES")
NO_VALUE = b"\t"  # which no cell can hold


def unpack(call: Call) -> Stream:
    """Append a column for each listed key, with its value in the packed column."""
    schema, names = call.schema, tag_list(call.arguments[0])
    column = call.column(["-c"], schema)
    if column is None:
        usual = (schema.find_role(ColumnRole.INFO), *map(schema.find, PACKED))
        column = next((found for found in usual if found is not None), None)
    if column is None or not all(names):
        raise call.misuse(f"It needs keys, and a column {', '.join(PACKED)} or that of -c.")
    packed = schema.columns[column]
    is_described = packed.role is ColumnRole.INFO or packed.joined_header is not None
    kind = "INFO" if is_described else packed.name.upper().rstrip("X")  # a join may have added an x
    declared = definitions(schema, b"INFO", packed) if is_described or packed.name.upper() == "INFO" else {}
    keys = [(key, declared.get(key, UNDECLARED)) for key in map(as_bytes, names)]
    separator, is_annotation = ord(" " if kind == "TAG_VALUES" else ";"), kind not in ("INFO", "TAG_VALUES")
    wanted = [(Text.of([key]), Text.of([b"0" if each.kind == b"Flag" else b""])) for key, each in keys]

    def work(batch: Batch) -> Batch:
        text = batch.text(column)
        return batch.append(*(attribute(text, key, separator, is_annotation, absent) for key, absent in wanted))

    def has_key(batch: Batch, key: bytes) -> bool:
        values = attribute(batch.text(column), Text.of([key]), separator, is_annotation, Text.of([NO_VALUE]))
        return not cells_are(values, NO_VALUE).all()

    def keys_in(batch: Batch) -> list[bytes]:
        content = bytes([separator]).join([b"", *batch.text(column).values()])
        return re.findall(rb"%c *([^\s=;.][^\s=;]*)" % separator, re.sub(rb'"[^"]*"', b"", content))

    stream = KeyWatch(call, call.arguments[0], [key for key, _ in keys], declared, has_key, keys_in).watched()
    added = [key_column(name, each, packed) for name, (_, each) in zip(names, keys, strict=True)]
    return stream.transform(schema.with_columns([*schema.columns, *added]), work, len(schema))


COMMAND = Command(
    "UNPACK keys [-c column]",
    """Append a column for each key of a VCF's INFO, the Attributes of GTF or GFF, or a BAM's TAG_VALUES.

    An absent key is empty, a VCF's flag is 1 or 0, and the values of a repeated key are joined by commas. Attributes
    lose their quotes and %-escapes. A key that a VCF declares as one number is a double, so an absent one is NaN.
    Keys match in case, and one that neither the header nor any row has is an error.""",
    unpack,
    arguments=(1, 1),
    options=[Option("-c column", "The packed column. One of another name is read as attributes are.")],
    contract=ROW_WISE,
    examples=["gor family.vcf | unpack DP,DB | select 1,2,INFO,DP,DB | top 3"],
)
