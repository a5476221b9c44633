"""PGOR, PARALLEL and PARTGOR against the same query run whole; and on a real Dask cluster."""

import os
import subprocess
from pathlib import Path
from random import Random

import pytest
from genomic_files import store_any, write_reference
from servers import PROGRAMS, dask_cluster, wait_until
from tables import STORAGES, as_text, random_rows, store

from gorpy.errors import DataError, ParsingError

PIPES = [
    "{a}",
    "{a} {b}",
    "{a} | join -segseg -f 40 {b}",
    "{a} | merge {b}",
    "<(gor {a} | merge <(gor {b}))",
    "<(gor -p chr1:50-2000 {a})",
    "-p chr2:50-2000 {a}",
    "-p chr9 <(gor {a})",
    "-overlap -p chr1:1500 {a}",
    "-seek chr10:700 {a}",
    "<(nor {a} | sort -c 1,2:n,Id:n)",
    "<(nor {a} | sort -c 1,2:n,Id:n | togor) | where Key = 'a'",
    "<(gorrows -p chrUn:0-9) | merge <(gorrows -p chr1:995-1005)",
    "{a} | group 1 -count",
    "{a} | select 1,3 | sort chrom",
]


@pytest.fixture
def build(folder):
    (folder / "sizes.txt").write_text("chr1\t2500\nchr10\t3000\nchr2\t1200\nchr5\t9\n")
    (folder / "splits.txt").write_text("chr1\t1000\nchr2\t7\n")
    (folder / "config.txt").write_text("buildSizeFile\tsizes.txt\nbuildSplitFile\tsplits.txt\n")
    return {"config": "config.txt", "threads": 1}


@pytest.mark.parametrize("pipe", PIPES)
@pytest.mark.parametrize("seed", range(4))
def test_pgor_gives_what_gor_does(pipe, seed, gor, build, tiny_pieces):
    random = Random(seed + 10 * PIPES.index(pipe))
    storages = [each for each in STORAGES if each not in ("csv", "untidy")]
    names = {stem: store(gor, random, stem, random_rows(random, 200, 3000), random.choice(storages)) for stem in "ab"}
    query, split = pipe.format(**names), random.choice(["", "-split 1001"])
    assert gor(f"pgor {split} {query}", **build) == gor(f"gor {query}", **build)


def test_a_top_hides_no_chromosome(gor, build, folder):
    (folder / "a.tsv").write_text("#c\tp\nchr1\t1\nchr1\t2\nchrUn\t3\n")
    assert gor("pgor <(nor a.tsv) | top 1", **build, batch_rows=1) == [["chr1", "1"], ["chrUn", "3"]]


def test_reads_and_variants_in_parts(gor, build):
    random = Random(1)
    write_reference(random)
    store_any(random, "a", 300, "bam.bai")
    store_any(random, "a", 300, "vcf.gz.tbi")
    for query in ("a.bam | pileup -depth", "-p 1 a.vcf.gz", "-p chr1:900-9000 a.bam | bases"):
        assert gor(f"pgor {query}", **build) == gor(f"gor {query}", **build)
    gor("pgor a.vcf.gz | write parts.vcf", **build)
    gor("gor a.vcf.gz | write whole.vcf", **build)
    assert Path("parts.vcf").read_text() == Path("whole.vcf").read_text()


def test_no_part_replaces_another_s_file(gor, build, folder):
    rows = [["chr1", "5"], ["chr1", "2000"], ["chr2", "1"]]
    (folder / "a.gor").write_text(as_text(rows, ["c", "p"]))
    gor("pgor a.gor | write by_#{CHROM}.gor", **build)
    assert gor("gor by_chr1.gor") == rows[:2]
    assert gor("create x = pgor a.gor | write -f c -d forks x.gor; gor [x]", **build) == []
    assert gor("gor forks/c=chr1/x.gor") == rows[:2]
    gor("pgor a.gor | write -link newest.gord -m folder.gord", **build)
    assert gor("gor newest.gord") == rows
    with pytest.raises(ParsingError, match="same file"):
        gor("pgor a.gor | tee >(write t_#{CHROM}.gor)", **build)
    assert gor("pgor -p 2 a.gor", **build) == rows[2:]


@pytest.mark.parametrize(
    "cell", ["1 | write made", "1) | cmd {touch made", "system('touch made')", "1; norrows 1", "x'"]
)
def test_a_cell_stays_a_value(cell, gor, folder):
    (folder / "t.tsv").write_text(f"#v\n{cell}\n")
    assert gor("parallel -parts t.tsv <(norrows 1 | calc system '#{col:v}')") == [["0", cell]]
    with pytest.raises(DataError, match="would change the query"):
        gor("parallel -parts t.tsv <(norrows 1 | calc system #{col:v})")
    assert not (folder / "made").exists()


@pytest.mark.parametrize("option", ["", "-parts 1", "-parts 4", "-partsize 3", "-partscale 0.5", "-partsize 100"])
@pytest.mark.parametrize("bucketed", [0, 10, 17])
def test_partgor_reads_every_tag_once(option, bucketed, gor, folder):
    tags = [f"t{n:02}" for n in range(17)]
    lines = (f"a.gor{f'|b{n // 5}.gorz' * (n < bucketed)}\t{tag}\n" for n, tag in enumerate(tags))
    (folder / "d.gord").write_text("".join(lines))
    groups = [row[2].split(",") for row in gor(f"partgor -dict d.gord {option} <(gorrow chr1,1 | calc t '#{{tags}}')")]
    assert sorted(tag for group in groups for tag in group) == tags
    if bucketed == 17 and not option:
        assert sorted(groups) == [tags[start : start + 5] for start in range(0, 17, 5)]


def test_a_tag_may_hold_a_quote(gor, folder):
    (folder / "a.gor").write_text("#c\tp\nchr1\t1\n")
    (folder / "d.gord").write_text("a.gor\tO'Brien\n")
    assert gor("partgor -dict d.gord <(gor d.gord -f #{tags:q})") == [["chr1", "1", "O'Brien"]]


def test_a_cluster_gives_the_local_bytes_even_if_a_worker_dies(gor, folder):
    pytest.importorskip("distributed")
    random = Random(5)
    for stem in "ab":
        store(gor, random, stem, random_rows(random, 3000, 3000), "gorz")

    def start(cache, *flags, pause=0):
        os.mkdir(cache)
        query = f"pgor a.gorz | join -segseg b.gorz | merge <(gorrow #{{CHROM}},1 | wait {pause} | where pos = 0)"
        with open(f"{cache}.out", "wb") as output:
            return subprocess.Popen([PROGRAMS / "gorpipe", query, "-cachedir", cache, *flags], stdout=output)

    assert start("local").wait(120) == 0
    with dask_cluster(2) as (address, workers):
        assert start("whole", "-cluster", address).wait(120) == 0
        process = start("killed", "-cluster", address, pause=100)
        wait_until(lambda: len(list(folder.glob("killed/*/*.json"))) >= 6)
        workers[0].kill()
        assert len(list(folder.glob("killed/*/*.json"))) < 30
        assert process.wait(120) == 0
        failed = subprocess.run(
            [PROGRAMS / "gorpipe", "pgor a.gorz | select nope", "-cluster", address], capture_output=True
        )
    assert failed.returncode == 255 and b"no column nope" in failed.stderr and b"Traceback" not in failed.stderr
    local = Path("local.out").read_bytes()
    assert local.count(b"\n") > 1000
    assert Path("whole.out").read_bytes() == Path("killed.out").read_bytes() == local
