"""Dictionaries, their manager, and links, against a list of what should be in them."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import pytest
from tables import as_text, locus, random_rows, random_settings

from gorpy.errors import GorError

TOOL = Path(sys.executable).with_name("gorpy")


def tool(*words):
    done = subprocess.run([TOOL, *words], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


@pytest.mark.parametrize("seed", range(20))
def test_any_history_of_changes(seed, gor, folder, tiny_pieces):
    random, live = Random(seed), {}
    for number in range(30):
        alias, action = f"p{random.randrange(10)}", random.choice(["insert"] * 4 + ["delete", "bucketize"])
        if action == "insert" or not live:
            rows = random_rows(random, random.choice([0, 3, 20]), 8)
            (folder / f"{number}.gor").write_text(as_text(rows))
            gor(f"exec gor manager insert d.gord {number}.gor -a {alias}")
            live[number] = (alias, rows)
        elif action == "delete":
            gone = random.choice(list(live))
            gor(f"exec gor manager delete d.gord {gone}.gor")
            del live[gone]
        else:
            level = random.choice(["NO_PACKING", "CONSOLIDATE", "FULL_PACKING"])
            gor(
                f"exec gor manager bucketize d.gord --bucket_size {random.randint(2, 5)} --min_bucket_size 2 -c {level}"
            )
        tags = random.sample([f"p{n}" for n in range(10)], random.choice([1, 5, 10]))
        wanted = [[*row, alias] for alias, rows in live.values() for row in rows if alias in tags]
        found = gor(f"gor -fs -f {','.join(tags)} d.gord", **random_settings(random))
        assert sorted(found) == sorted(wanted)
        assert found == sorted(found, key=locus)


def test_managers_do_not_interleave_and_readers_see_whole_dictionaries(gor, folder):
    for number in range(9):
        (folder / f"{number}.gor").write_text(f"#c\tp\nchr1\t{number}\n")
    tool("manager", "insert", "d.gord", "0.gor", "-a", "0")
    with ThreadPoolExecutor(8) as pool:
        jobs = [pool.submit(tool, "manager", "insert", "d.gord", f"{n}.gor", "-a", str(n)) for n in range(1, 9)]
        seen = 1
        while not all(job.done() for job in jobs):
            rows = gor("gor d.gord")
            assert len(rows) >= seen and all(row[1] == row[2] for row in rows)
            seen = len(rows)
    assert [job.result() for job in jobs] == [[]] * 8
    assert gor("gor d.gord") == [["chr1", str(n), str(n)] for n in range(9)]
    assert "## SERIAL = 9\n" in (folder / "d.gord.meta").read_text()


def test_a_refused_insert_changes_nothing(gor, folder):
    (folder / "a.gor").write_text("#c\tp\nchr1\t1\n")
    (folder / "b.gor").write_text("#c\tp\tx\nchr1\t1\t2\n")
    gor("exec gor manager insert d.gord a.gor -a A")
    with pytest.raises(GorError, match=r"b\.gor has the columns"):
        gor("exec gor manager multiinsert d.gord a.gor b.gor -a B,C")
    assert (folder / "d.gord").read_text() == "a.gor\tA\n"


def test_more_files_than_may_be_open(folder):
    for number in range(300):
        (folder / f"{number}.gor").write_text(f"#c\tp\nchr1\t{number}\nchr2\t1\n")
    (folder / "d.gord").write_text("".join(f"{number}.gor\t{number}\n" for number in range(300)))
    command = ["bash", "-c", 'ulimit -n 40; exec "$0" "gor d.gord | group chrom -count"', TOOL.with_name("gorpipe")]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert [line.split("\t")[-1] for line in lines[1:]] == ["300", "300"]


def test_a_link_s_versions(gor, folder):
    for number in (1, 2):
        (folder / f"{number}.gor").write_text(f"#c\tp\nchr1\t{number}\n")
        tool("link", "update", "x.gor", f"{number}.gor")
    assert gor("gor x.gor") == [["chr1", "2"]]
    assert len(tool("link", "list", "x.gor")) == 3
    tool("link", "rollback", "x.gor")
    assert tool("link", "resolve", "x.gor") == ["1.gor"]
    assert gor("gor x.gor") == [["chr1", "1"]]


def test_the_index_tool_writes_what_write_does(gor, folder):
    gor("gorrows -p chr1:1-30000 | merge <(gorrow chr2,5) | write -i FULL a.gorz")
    written = (folder / "a.gorz.gori").read_bytes()
    (folder / "a.gorz.gori").unlink()
    tool("index", "--full", "a.gorz")
    assert (folder / "a.gorz.gori").read_bytes() == written
