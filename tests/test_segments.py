"""The segment commands against models that hold every row."""

from itertools import groupby, pairwise
from random import Random

import pytest
from tables import locus, random_rows, random_settings, store

pytestmark = pytest.mark.parametrize("seed", range(40))


@pytest.fixture
def case(seed, gor, tiny_pieces):
    random = Random(seed)
    rows = random_rows(random, random.choice([1, 30, 200]))
    store(gor, random, "t", rows, "gor")
    segments = [(row[0], int(row[1]), int(row[2]), row[4], int(row[5]) % 7) for row in rows]
    return random, segments, lambda steps: gor(f"gor t.gor | replace Id mod(Id,7) | {steps}", **random_settings(random))


def by_group(segments, is_keyed):
    for name, key in sorted({(each[0], each[3] * is_keyed) for each in segments}):
        yield name, [key] * is_keyed, [each for each in segments if (each[0], each[3] * is_keyed) == (name, key)]


def in_order(rows, by_text):
    rows = [[str(cell) for cell in row] for row in rows]
    return sorted(rows, key=lambda row: (locus(row), "\t".join(row[2:]) * by_text))


def halves(start, stop, most):
    middle = start + (stop - start) // 2
    return [(start, stop)] if stop - start <= most else halves(start, middle, most) + halves(middle, stop, most)


def test_segspan(case):
    random, segments, run = case
    is_keyed, most = random.random() < 0.6, random.choice([3, 20, 10**6])
    wanted = []
    for name, key, rows in by_group(segments, is_keyed):
        spans = []
        for _, start, stop, *_ in rows:
            spans += [[]] if not spans or start > max(stop for _, stop in spans[-1]) else []
            spans[-1].append((start, stop))
        for span in spans:
            start, stop = span[0][0], max(stop for _, stop in span)
            for piece in (
                pairwise([start, *range(start + most, stop, most), stop]) if is_keyed else halves(start, stop, most)
            ):
                wanted.append([name, *piece, sum(first <= piece[1] or not is_keyed for first, _ in span), *key])
    assert run(f"segspan -maxseg {most} {'-gc Key' * is_keyed}") == in_order(wanted, is_keyed)


def test_segproj(case):
    random, segments, run = case
    is_keyed, flank, sums = random.random() < 0.6, random.choice([0, 0, 4]), random.random() < 0.5
    wanted = []
    for name, key, rows in by_group(segments, is_keyed):
        stops = [row[2] + flank for row in rows]
        starts = [min(max(row[1] - flank, 0), stop - 1) for row, stop in zip(rows, stops, strict=True)]
        for start, stop in pairwise(sorted({*starts, *stops})):
            over = [row[4] - 3 if sums else 1 for row, a, b in zip(rows, starts, stops, strict=True) if a <= start < b]
            wanted += [[name, start, stop, *key, sum(over)]] * bool(sum(over))
    options = f"-f {flank} {'-gc Key' * is_keyed} {'-sumcol Id' * sums}"
    assert run(f"replace Id Id-3 | segproj {options}") == in_order(wanted, is_keyed)


def test_segwhere(case):
    random, segments, run = case
    before, after, least = random.random() < 0.5, random.random() < 0.5, random.choice([1, 3])
    wanted = []
    for name, _, rows in by_group(segments, False):
        for holds, places in groupby(range(len(rows)), lambda at, rows=rows: rows[at][4] > 1):
            first, *_, last = list(places) * 2
            start = (rows[first][1] + rows[max(first - before, 0)][1]) // 2
            stop = max((rows[last][1] + rows[min(last + after, len(rows) - 1)][1]) // 2, start + 1)
            wanted += [[name, str(start), str(stop)]] * (holds and stop - start >= least)
    assert run(f"segwhere {'-sh' * before} {'-eh' * after} -minseg {least} Id > 1") == wanted


def test_seghist(case):
    random, segments, run = case
    most, wanted = random.choice([1, 4, 50]), []
    for name, _, rows in by_group(segments, False):
        opening = total = reach = 0
        for _, start, stop, _, count in rows:
            while (excess := total + count - most) > 0 and stop - reach > 1:
                cut = int(stop - (stop - start) * excess / count) if count else start
                start = reach = min(max(cut, start + 1), stop - 1)
                wanted.append([name, str(opening), str(start), str(most)])
                opening, total, count = start, 0, excess
            total, reach = total + count, max(reach, stop)
        wanted.append(["other" + name, str(opening), str(reach), str(total)])
    got = run(f"calc Name 'other'+Chrom | select Name,2,3,Id | seghist {most}")
    assert got == [["other" + row[0].removeprefix("other"), *row[1:]] for row in wanted]
