"""The commands on reads, against models that walk each base."""

import re
from collections import Counter, defaultdict
from pathlib import Path
from random import Random

import pytest
from genomic_files import random_reads, store_reads, write_reference
from tables import locus, random_settings

from gorpy.errors import DataError


def steps(row):
    """For each base: its operation's letter, reference position and read offset, and its place in that."""
    position, offset = int(row[1]), 0
    for digits, letter in re.findall(r"(\d+)(.)", row[6]):
        yield from ((letter, position, offset, at) for at in range(int(digits) if letter in "MID" else 0))
        position += int(digits) * (letter in "MDN")
        offset += int(digits) * (letter in "MIS")


def piles(rows, least, key):
    counts = defaultdict(Counter)
    for row in rows:
        for letter, position, offset, at in steps(row):
            if (letter == "M" and ord(row[12][offset + at]) - 33 >= least) or letter == "D":
                counts[row[0], position + at, *key(row)][row[11][offset + at] if letter == "M" else "D"] += 1
            elif letter == "I" and at == 0:
                counts[row[0], position, *key(row)]["I"] += 1
    return sorted(counts.items())


def quality(row, offset):
    return ord(row[12][offset]) - 33 if offset < len(row[12]) else 0


def in_text_order(rows):
    return sorted(([*map(str, row)] for row in rows), key=lambda row: (*locus(row), "\t".join(row[2:])))


@pytest.fixture(params=range(25))
def case(request, tiny_pieces, gor):
    """A function that runs the steps on a BAM, the BAM's rows, the reference, and the generator."""
    random = Random(request.param)
    genome = write_reference(random)
    reads = random_reads(random, random.choice([2, 150]), random.choice([30, 300, 30_000]), random.choice([5, 900]))
    name, rows = store_reads(random, "a", reads, random.choice(["bam", "bam.bai"]))

    def run(pipe, options=""):
        return gor(f"gor {options} {name} | {pipe}", reference="ref.fa", **random_settings(random))

    return run, rows, genome, random


@pytest.mark.parametrize("is_grouped", [False, True])
def test_pileup(case, is_grouped):
    run, rows, genome, random = case
    least, mapq = random.choice([0, 1, 21]), random.choice([0, 20])
    found = piles([row for row in rows if int(row[5]) >= mapq], least, lambda row: [row[4]] * is_grouped)
    leading = [[*map(str, place), genome[place[0]][place[1] - 1]] for place, _ in found]
    command = f"pileup -bq {least} -q {mapq}" + " -gc Flag" * is_grouped
    depths = [[*start, str(n.total() - n["I"])] for start, (_, n) in zip(leading, found, strict=True)]
    assert run(command + " -depth") == depths
    counts = [[*start, *(str(n[kind]) for kind in "ACGTDI")] for start, (_, n) in zip(leading, found, strict=True)]
    assert run(command + " | hide MajorAllele-Depth") == counts


@pytest.mark.parametrize("command", ["pileup -gt", "bases", "variants -count"])
def test_a_range_gives_the_whole_file_s_rows_in_it(case, command):
    run, _, _, random = case
    whole = run(command)
    for chromosome, start in [locus(random.choice(whole)) for _ in range(3 if whole else 0)]:
        stop = start + random.choice([0, 7, 500])
        wanted = [row for row in whole if (chromosome, start) <= locus(row) <= (chromosome, stop)]
        assert run(f"where MapQ >= 0 | {command}", f"-p {chromosome.decode()}:{start}-{stop}") == wanted


def test_bases(case):
    run, rows, genome, _ = case
    wanted = [
        [
            *(row[0], position + at - (letter == "I"), genome[row[0]][position + at - 1] * (letter != "I")),
            *(row[11][offset + at : offset + at + (letter != "D")], offset + at, quality(row, offset + at), letter),
        ]
        for row in rows
        for letter, position, offset, at in steps(row)
    ]
    assert run("bases") == in_text_order(wanted)


def test_variants(case):
    run, rows, genome, _ = case
    wanted = []
    for number, row in enumerate(rows, 1):
        bases = " " + genome[row[0]]
        for letter, position, offset, at in steps(row):
            if letter == "M" and bases[position + at] != row[11][offset + at]:
                wanted.append([row[0], position + at, bases[position + at], row[11][offset + at], offset + at])
            elif letter != "M" and at == 0:
                anchor = bases[position - 1] * (letter == "I")
                wanted.append([row[0], position - len(anchor), anchor, anchor, offset])
            elif letter == "M":
                continue
            if len(wanted[-1]) == 5:
                wanted[-1] += [quality(row, wanted[-1][4]), number]
            wanted[-1][2] += bases[position + at] * (letter == "D")
            wanted[-1][3] += row[11][offset + at] if letter == "I" else ""
    assert run("variants -bpmergedist 0") == in_text_order(wanted)


def test_cigarsegs(case):
    run, rows, _, _ = case
    wanted, number = [], 0
    for row in rows:
        position = int(row[1])
        for digits, letter in re.findall(r"(\d+)(.)", row[6]):
            number += 1
            wanted += [[row[0], position - 1, position - 1 + int(digits), number]] * (letter == "M")
            position += int(digits) * (letter in "MDN")
    assert run("cigarsegs") == in_text_order(wanted)


@pytest.mark.parametrize("step", ["pileup", "bases", "variants"])
def test_an_absurd_deletion_is_refused(step, gor):
    write_reference(Random(1))
    Path("a.sam").write_text("@SQ\tSN:chr1\tLN:99999999\nr\t0\tchr1\t1\t9\t1M81788932D1M\t*\t0\t0\tAC\tII\n")
    with pytest.raises(DataError, match="deletion of more than 10000000"):
        gor(f"gor a.sam | {step}", reference="ref.fa")


@pytest.mark.parametrize("least", [0, 1, 30, 93, 94, 200])
def test_depths_are_the_same_from_stored_and_printed_qualities(least, gor):
    reads = [(1, "!I~?"), (2, "*"), (3, "~~!5")]
    lines = (f"r\t0\tchr1\t{at}\t9\t2M1D2M\t*\t0\t0\tACGT\t{scores}\n" for at, scores in reads)
    Path("a.sam").write_text("@SQ\tSN:chr1\tLN:99\n" + "".join(lines))
    gor("gor a.sam | write a.gor")
    assert gor(f"gor a.sam | pileup -depth -bq {least}") == gor(f"gor a.gor | pileup -depth -bq {least}") != []
