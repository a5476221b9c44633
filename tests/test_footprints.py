"""What reads and VCF records cover, in every command that takes segments, against the same rows as plain segments."""

from __future__ import annotations

import random
from pathlib import Path

import pytest

import gorpy

SIZE = 200_000
QUERIES = [
    "gor {} | segspan",
    "gor {} | segproj -f 3",
    "gor {} | complement",
    "gor {} | join -segseg -f 2 -ic few.bed | calc one 1 | select 1,one,OverlapCount",
    "gor {} | nearest -segseg few.bed | calc one 1 | select 1,one,distance",
    "gor {} | subtract few.bed | segspan",
    "gor few.bed | join -segseg {} | select 1-3,distance",
    "gor few.bed | nearest -segseg -k 2 {} | select 1-3,distance",
    "gor few.bed | coverage {}",
    "gor few.bed | subtract {}",
    "gor -p chr1:150000-150100 -overlap {} | segspan",
    "create rows = gor {}; gor few.bed | coverage [rows]",
]


def _records(rng: random.Random) -> tuple[str, list[tuple[int, int]]]:
    lines, covered = ["##fileformat=VCFv4.2", "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO"], []
    for position in sorted(rng.choices(range(1, SIZE - 40_000), k=3000)):
        length = 30_000 if rng.random() < 0.001 else rng.randint(1, 40)
        ref, alt, info, last = rng.choice(
            [
                ("A", "C", ".", position),
                ("ACGT", "A,AC", "SVLEN=-3,-2", position + 3),
                ("A", "<DEL>", f"CIEND=0,99999;END={position + length}", position + length),
                ("A", "<DUP:TANDEM>", f"SVLEN={length}", position + length),
                ("A", "<INS>,<INV>", f"SVLEN=900,{length}", position + length),
                ("A", rng.choice(["<*>", "<NON_REF>", "."]), f"END={position + length}", position + length),
                ("A", rng.choice(["<INS>", "A]chr2:9]", ".A", "<BND>"]), f"END={position + length}", position),
            ]
        )
        lines.append(f"chr1\t{position}\t.\t{ref}\t{alt}\t.\t.\t{info}")
        covered.append((position - 1, last))
    return "\n".join(lines) + "\n", covered


def _reads(rng: random.Random) -> tuple[str, list[tuple[int, int]]]:
    lines, covered = [f"@SQ\tSN:chr1\tLN:{SIZE}"], []
    for position in sorted(rng.choices(range(1, SIZE - 40_000), k=3000)):
        gap = 30_000 if rng.random() < 0.001 else rng.randint(1, 40)
        lines.append(f"r\t0\tchr1\t{position}\t60\t1S2M{gap}N1M\t*\t0\t0\tACGT\tIIII")
        covered.append((position - 1, position + gap + 2))
    return "\n".join(lines) + "\n", covered


@pytest.mark.parametrize("name", ["rows.vcf", "rows.sam"])
def test_rows_act_as_the_segments_that_they_cover(tmp_path: Path, name: str) -> None:
    rng = random.Random(name)
    text, covered = (_records if name.endswith(".vcf") else _reads)(rng)
    (tmp_path / name).write_text(text)
    (tmp_path / "rows.gor").write_text("#c\ta\tb\n" + "".join(f"chr1\t{a}\t{b}\n" for a, b in covered))
    starts = sorted(rng.sample(range(SIZE // 2, SIZE - 100), 200))
    (tmp_path / "few.bed").write_text("".join(f"chr1\t{a}\t{a + rng.randint(1, 30)}\n" for a in starts))
    (tmp_path / "ref.fa").write_text(">chr1\n" + "A" * SIZE + "\n")
    session = gorpy.Session(str(tmp_path), reference=str(tmp_path / "ref.fa"))
    for query in QUERIES:
        got, wanted = (list(session.query(query.format(each))) for each in (name, "rows.gor"))
        assert got == wanted, query
