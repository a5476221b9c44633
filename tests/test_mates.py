"""PILEUP -soc, against a model that walks each base of each pair, and against samtools."""

import re
import shutil
import subprocess
from collections import Counter, defaultdict
from pathlib import Path
from random import Random

import pytest
from tables import random_settings

CONTIGS = {"1": "chr1", "MT": "chrM", "scaffold7": "scaffold7"}  # and their names in rows


def random_cigar(random, gaps):
    blocks = [f"{random.randint(1, 12)}M"]
    for _ in range(random.choice([0, 0, 1, 2])):
        blocks += [f"{random.randint(1, 6)}{random.choice(gaps)}", f"{random.randint(1, 8)}M"]
    return random.choice(["", "", "3S"]) + "".join(blocks) + random.choice(["", "", "2S", "4H"])


def write_pairs(random, gaps, qualities):
    """Mates that start together, overlap, nest or lie apart; and some that are unmapped or absent."""
    reads = []
    for number in range(random.choice([3, 120])):
        contig, start = random.choice([*CONTIGS]), random.randint(1, random.choice([3, 200]))
        starts = [start, start + random.choice([0, 0, 1, 3, 9, 50])]
        flags = random.choice([(99, 147), (163, 83)])
        for mate in (0, 1) if random.random() < 0.9 else (random.randrange(2),):
            cigar = random_cigar(random, gaps)
            length = sum(map(int, re.findall(r"(\d+)[MIS]", cigar)))
            bases, scores = ("".join(random.choices(letters, k=length)) for letters in ("ACGT", qualities))
            place = [contig, starts[mate], random.choice([5, 60, 60]), cigar, "=", starts[1 - mate], 0]
            reads.append([f"pair{number}", flags[mate], *place, bases, scores])
    reads.sort(key=lambda read: ([*CONTIGS].index(read[2]), read[3]))
    lines = [f"@SQ\tSN:{name}\tLN:999" for name in CONTIGS] + ["\t".join(map(str, read)) for read in reads]
    Path("a.sam").write_text("\n".join(lines) + "\n")
    return reads


def events_of(read, least):
    """The read's base or deletion at each position; and the positions of its insertions."""
    position, offset, letters, insertions = read[3], 0, {}, set()
    for digits, operation in re.findall(r"(\d+)(.)", read[5]):
        for at in range(int(digits)):
            if operation == "D":
                letters[position + at] = "D"
            elif operation == "M" and ord(read[10][offset + at]) - 33 >= least:
                letters[position + at] = read[9][offset + at]
        if operation == "I":
            insertions.add(position)
        position += int(digits) if operation in "MDN" else 0
        offset += int(digits) if operation in "MIS" else 0
    return letters, insertions


@pytest.mark.parametrize("seed", range(30))
def test_each_pair_counts_once_at_each_position(seed, gor, tiny_pieces):
    random = Random(seed)
    reads, least, mapq = write_pairs(random, "DNI", "!5III"), random.choice([0, 1, 30]), random.choice([0, 20])
    pairs, counts = defaultdict(list), defaultdict(Counter)
    for read in sorted(reads, key=lambda read: (read[3], read[1] & 0x80)):
        if read[4] >= mapq:
            pairs[CONTIGS[read[2]], read[0]].append(events_of(read, least))
    for (name, _), mates in pairs.items():
        (letters, insertions), (later_letters, later_insertions) = mates[0], mates[-1]
        for position, letter in (letters | later_letters).items():
            counts[name, position][letter] += 1
        for position in later_insertions | (insertions - later_letters.keys()):
            counts[name, position]["I"] += 1
    wanted = [[*map(str, place), *(str(found[kind]) for kind in "ACGTDI")] for place, found in sorted(counts.items())]
    step, settings = f"pileup -soc -bq {least} -q {mapq}", random_settings(random)
    assert gor(f"gor a.sam | {step} | hide RefBase-Depth", **settings) == wanted
    depths = [[*row[:2], str(sum(map(int, row[2:7])))] for row in wanted]
    assert gor(f"gor a.sam | {step} -depth | hide RefBase", **settings) == depths
    in_range = [row for row in depths if row[0] == "chr1" and 5 <= int(row[1]) <= 40]
    assert gor(f"gor -p chr1:5-40 a.sam | {step} -depth | hide RefBase", **settings) == in_range


@pytest.mark.skipif(not shutil.which("samtools"), reason="it needs samtools")
@pytest.mark.parametrize("seed", range(10))
def test_depths_agree_with_samtools(seed, gor):
    """No read is spliced, since samtools drops a later mate's bases in the intron of the earlier one."""
    write_pairs(Random(seed), "DI", "I")
    done = subprocess.run(["samtools", "depth", "-s", "-J", "a.sam"], capture_output=True, text=True, check=True)
    wanted = [[CONTIGS[name], *rest] for name, *rest in map(str.split, done.stdout.splitlines())]
    assert gor("gor a.sam | pileup -soc -depth | hide RefBase") == wanted


@pytest.mark.parametrize("batch_rows", [0, 1, 2])
@pytest.mark.parametrize("source", ["a.sam | hide QName", "-chr strip a.sam | hide QName", "a.sam"])
def test_equal_pairs_stay_apart(source, batch_rows, gor):
    """Three pairs of one name and place, and two reads whose mates are unmapped."""
    flags = [99, 99, 147, 99, 73, 147, 137, 147]
    Path("a.sam").write_text("@SQ\tSN:MT\tLN:9\n" + "".join(f"p\t{f}\tMT\t2\t9\t2M\t=\t2\t0\tAC\tII\n" for f in flags))
    assert [row[-1] for row in gor(f"gor {source} | pileup -soc -depth", batch_rows=batch_rows)] == ["5", "5"]
