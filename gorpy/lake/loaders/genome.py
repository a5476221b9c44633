"""A genome's sequence, in pieces."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from gorpy.data.arrow.buffers import number_array, text_array
from gorpy.errors import DataError, UsageError, excerpt
from gorpy.kernels.text.cells import Text
from gorpy.lake.loaders.chromosomes import chromosome_name
from gorpy.lake.loaders.declaration import Loaded, LoaderInput, LoaderSource
from gorpy.lake.loaders.lines import chunks_of

COLUMNS = {"length": "INTEGER", "start": "INTEGER", "stop": "INTEGER", "sequence": "VARCHAR", "chr": "VARCHAR"}
LETTERS = bytes([*range(65, 91), *range(97, 123), *b"*-"])


def genome(given: LoaderInput) -> Loaded:
    """Load FASTA files as a row for each piece of a sequence, of the length that the options give."""
    if not 0 < given.options["length"] <= 1 << 24:
        raise UsageError("The length of a piece must be from 1 to 16,777,216.")
    return Loaded(COLUMNS, "chr", _batches(given, given.options["length"]))


def _batches(given: LoaderInput, length: int) -> Iterator[Any]:
    current, done, held = b"", 0, b""
    for name, bases in _stretches(given):
        if name != current:
            yield _pieces(current, done, held, length)
            current, done, held = name, 0, b""
        held += bases
        whole = len(held) - len(held) % length
        yield _pieces(current, done, held[:whole], length)
        done, held = done + whole, held[whole:]
    yield _pieces(current, done, held, length)


def _stretches(given: LoaderInput) -> Iterator[tuple[bytes, bytes]]:
    seen, filled = set(), set()
    for file in given.files:
        name = b""
        for line, chunk, _ in chunks_of(given, file):
            for part in re.split(rb"(?m)^(>.*\n)", chunk) if b">" in chunk else [chunk]:
                if part.startswith(b">"):
                    name = chromosome_name(b"".join(part[1:].split()[:1]).decode()).encode()
                    if not name or name in seen:
                        raise DataError(f"{file}, line {line}: the sequence '{excerpt(name)}' needs a name of its own.")
                    seen.add(name)
                elif bases := part.translate(None, b" \t\n"):
                    if odd := bases.translate(None, LETTERS if name else b"")[:1]:
                        line += part.count(b"\n", 0, part.index(odd))
                        raise DataError(
                            f"{file}, line {line}: '{excerpt(odd)}' is not a base of a FASTA file's sequence."
                        )
                    filled.add(name)
                    yield name, bases
                line += part.count(b"\n")
        if not name:
            raise DataError(f"{file} has no sequence.")
    given.left_out["sequences with no bases"] += len(seen - filled)


def _pieces(name: bytes, done: int, bases: bytes, length: int) -> Any:
    if done + len(bases) >= 2**31:
        raise DataError(f"The sequence {excerpt(name)} is too long for the table's integers.")
    offsets = np.append(np.arange(0, len(bases), length), len(bases)).astype(np.int32)
    size, numbers = len(offsets) - 1, (np.diff(offsets), offsets[:-1] + done + 1, offsets[1:] + done)
    sequences = pa.Array.from_buffers(pa.string(), size, [None, pa.py_buffer(offsets), pa.py_buffer(bases)])
    names = text_array(Text.constant(name, size), pa.string())
    return pa.record_batch([*(number_array(each, None) for each in numbers), sequences, names], [*COLUMNS])


SOURCES = {"genome": LoaderSource("FASTA", genome, {"length": 1000})}
