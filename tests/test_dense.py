"""Commands whose kernels stop early on dense rows must give the same answers as when they do not."""

from pathlib import Path
from random import Random

import numpy as np
import pytest
from genomic_files import random_reads, store_reads, write_reference
from tables import as_text, random_rows, random_settings

from gorpy.commands.joins import varjoin
from gorpy.commands.reads import pileup
from gorpy.kernels.relational import overlap
from gorpy.operators.join import window

STEPS = [
    "join -segseg -ic",
    "join -snpseg -f 2 -ic",
    "join -varseg -segvar -ic -xl Key -xr Key",
    "join -segseg -n",
    "coverage",
    "subtract",
    "nearest -segseg",
    "nearest -segseg -k 90 -before",
    "nearest -snpseg -k 3 -xl Key -xr Key",
    "varjoin -norm -ic -alt Key",
    "varjoin -span 0 -i -alt Key -xl Stop -xr Stop",
]


@pytest.mark.parametrize("seed", range(20))
def test_joins_in_short_calls(seed, gor, monkeypatch, tiny_pieces):
    random = Random(seed)
    spread = random.choice([8, 100])
    rows = random_rows(random, 500, spread)
    for name in "lr":
        Path(f"{name}.gor").write_text(as_text([row for row in rows if random.random() < 0.6]))
    queries = [f"gor l.gor | {step} r.gor" for step in STEPS]
    wanted = [gor(query) for query in queries]
    monkeypatch.setattr(overlap, "MAX_STEPS", random.choice([1, 7]))
    monkeypatch.setattr(window, "MATCHES_BEFORE_INDEX", random.choice([0, 10**9]))
    monkeypatch.setattr(varjoin, "DENSE_PAIRS", 0)
    assert [gor(query, **random_settings(random)) for query in queries] == wanted


@pytest.mark.parametrize("method", ["counts", "covered", "uncovered", "nearest"])
def test_a_call_stops_after_so_many_steps(method):
    """Each left row has little to give, but looks at all the right rows."""
    zeros = np.zeros(overlap.MAX_STEPS // 4, np.int64)
    starts = np.sign(np.arange(len(zeros)))
    sweep, left = overlap.Sweep(zeros, 1, starts, starts + 1), (zeros[:50], zeros[:50], zeros[:50] + 9)
    done = {
        "counts": lambda: len(sweep.counts(*left, 2**62)),
        "covered": lambda: sweep.covered(*left).shape[1],
        "uncovered": lambda: sweep.uncovered(*left, 1000)[3],
        "nearest": lambda: sweep.nearest(zeros[:50], zeros[:50] - 2, zeros[:50] - 2, 1, 0, 50, 0, 1000)[2],
    }[method]()
    assert 1 <= done <= 5


@pytest.mark.parametrize("step", ["pileup -gt", "pileup -depth -soc", "pileup -gc Flag"])
def test_pileups_in_short_calls(step, gor, monkeypatch):
    random = Random(1)
    write_reference(random)
    name, _ = store_reads(random, "a", random_reads(random, 150, 30, 50), "bam")
    wanted = gor(f"gor {name} | {step}", reference="ref.fa")
    monkeypatch.setattr(pileup, "MAX_BASES", 20)
    monkeypatch.setattr(pileup, "MAX_GENOTYPED_BASES", 20)
    assert gor(f"gor {name} | {step}", reference="ref.fa") == wanted != []
