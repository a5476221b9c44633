from __future__ import annotations

from collections.abc import Iterator

from gorpy.commands.call import Call, integer_of
from gorpy.commands.declaration import Command
from gorpy.streams.batch import Batch
from gorpy.streams.stream import Stream


def top(call: Call) -> Stream:
    def batches(wanted: int) -> Iterator[Batch]:
        for batch in call.stream.batches() if wanted > 0 else ():
            yield batch.slice(0, min(wanted, batch.size))
            wanted -= batch.size
            if wanted <= 0:
                return

    return call.stream.derive(call.header, batches(integer_of(call.arguments[0]) if call.arguments else 1))


COMMAND = Command(
    "TOP [n]",
    "The first n rows; one by default. Nothing more is read after them.",
    top,
    arguments=(0, 1),
    examples=["gor -p chr10 #dbsnp# | top 3"],
)
