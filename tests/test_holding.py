"""Rows that wait for later ones do not keep all that they were read with."""

import gzip
import os
import weakref
from pathlib import Path

import numpy as np
import pytest

from gorpy.data.batch import Batch
from gorpy.data.holding import FEW_HELD, BatchBuffer
from gorpy.data.lines import LineRules, RawLines
from gorpy.data.parts import Numbers
from gorpy.data.undecoded import Undecoded
from gorpy.errors import DataError, ResourceError
from gorpy.execution.context import Settings
from gorpy.execution.spilling import SpillFile
from gorpy.kernels.text.cells import Text, padded
from gorpy.operators.lookup import Entries, merge_lookups
from gorpy.session.run import Run

LINES = b"".join(b"chr1\t%04d\tid\n" % row for row in range(1000))


def test_a_few_rows_are_held_without_the_others():
    data, values = padded(LINES), np.arange(1000)
    batch = LineRules(3, False).batch(RawLines(data, len(LINES), "byte {}".format)).located()
    batch = batch.append(Undecoded(lambda _, rows, values=values: Numbers(values[rows]), np.arange(1000), range(1)))
    most = batch.slice(0, 900)
    assert most.compact() is most
    held = batch.slice(100, 900).take(np.array([5, 700])).compact()
    memory = [weakref.ref(array) for array in (data, values, batch.parts[0].edges.base)]
    del data, values, batch, most
    assert [each() for each in memory] == [None] * 3
    assert held.joined_rows().values() == [b"chr1\t0105\tid\t105", b"chr1\t0800\tid\t800"]
    assert held.origin(1) == f"byte {LINES.index(b'0800') - 5}"


def test_the_first_batches_are_held_as_they_are():
    few = Batch(1, [Text.of([b"cell"] * 1000).slice(0, 1)])
    held = BatchBuffer([few] * (FEW_HELD + 1))
    assert [batch is few for batch in held] == [True] * FEW_HELD + [False]


@pytest.mark.parametrize("name", ["a.gor", "a.gor.gz"])
def test_an_error_in_a_held_row_names_its_line(name, gor, tiny_pieces):
    rows = [
        f"chr1\t{row}\t{'rare' if row % 100 == 0 else 'usual'}\t{'x' if row == 2500 else 1}\n" for row in range(3000)
    ]
    content = "".join(["#Chrom\tPos\tKind\tN\n", *rows[:2450], "\n", *rows[2450:]]).encode()
    Path(name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    with pytest.raises(DataError, match=rf"{name}, line 2503: chr1\s2500"):
        gor(f"gor {name} | grep rare | calc m int(N)", batch_rows=50)


def test_an_ordered_lookup_does_not_keep_the_pieces_that_it_has_passed():
    buffers = []

    def table():
        for start in range(0, 1000, 10):
            keys = Text.of([b"%04d" % key for key in range(start, start + 10)])
            buffers.append(weakref.ref(keys.data))
            assert sum(each() is not None for each in buffers) <= 3
            yield Entries(keys, keys)

    keys = Text.of([b"0005", b"0995"])
    ((_, _, lookup),) = merge_lookups(iter([(Batch(2, [keys]), keys)]), table())
    assert lookup.values.items.values() == keys.values()


def test_a_spill_file_is_read_whole_or_not_at_all(monkeypatch):
    preadv = os.preadv
    with Run(Settings()) as run:
        file = SpillFile(run)
        spilled = file.write(np.arange(100))
        monkeypatch.setattr(os, "preadv", lambda fd, buffers, offset: preadv(fd, [buffers[0][:7]], offset))
        assert file.read(spilled).tolist() == list(range(100))
        with pytest.raises(ResourceError, match="cut short"):
            file.read(spilled._replace(size=808))
