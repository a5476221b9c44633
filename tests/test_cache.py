"""A stored result is reused exactly while it still holds."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from servers import PROGRAMS, wait_until

from gorpy.errors import GorError, ParsingError
from gorpy.execution.context import Settings
from gorpy.session import run
from gorpy.session.run import Run

FILES = {
    "a.gor": "#c\tp\tv\nchr1\t1\tx\n",
    "b.gor": "#c\tp\tv\nchr1\t1\ty\n",
    "d.gord": "a.gor\tA\nb.gor\tB\n",
    "l.gor.link": "a.gor\n",
    "tags.txt": "A\n",
    "m.tsv": "#k\tw\nx\t1\n",
    "ref.fa": ">chr1\nACGT\n",
    "sizes.txt": "chr1\t4\n",
    "config.txt": "buildPath\tref.fa\nbuildSizeFile\tsizes.txt\n",
    "lib.gorq": "def #n# = 1; gor a.gor",
}


@pytest.fixture
def ran(monkeypatch, folder):
    """The texts of the tasks that have been run."""
    for name, text in FILES.items():
        (folder / name).write_text(text)
    texts, run_task = [], run.run_task
    monkeypatch.setattr("gorpy.session.executors.PATIENCE_SECONDS", 60)
    monkeypatch.setattr(run, "run_task", lambda task: texts.append(task.query.query.text) or run_task(task))
    return texts


def stored():
    return sorted(Path(os.environ["XDG_CACHE_HOME"]).glob("gorpy/results-1/*.gorz"))


@pytest.mark.parametrize(
    ("query", "name", "text"),
    [
        ("gor a.gor", "a.gor", "#c\tp\tv\nchr1\t1\tz\n"),
        ("gor d.gord -f B", "b.gor", "#c\tp\tv\nchr1\t1\tz\n"),
        ("gor d.gord", "d.gord.meta", "## LINE_FILTER = false\n"),
        ("gor d.gord -ff tags.txt", "tags.txt", "B\n"),
        ("gor l.gor", "l.gor.link", "b.gor\n"),
        ("gor l.gor", "l.gor", "#c\tp\tv\nchr1\t1\tz\n"),
        ("gorif a.gor new.gor", "new.gor", "#c\tp\tv\nchr1\t1\tz\n"),
        ("gor a.gor | map -c v m.tsv", "m.tsv", "#k\tw\nx\t2\n"),
        ("gor a.gor | calc r filecontent(tags.txt)", "tags.txt", "A\nB\n"),
        ("gor a.gor | calc r eval('nor m.tsv | select w')", "m.tsv", "#k\tw\nx\t2\n"),
        ("gor a.gor | calc r refbase(c,p)", "ref.fa", ">chr1\nCCGT\n"),
        ("gor a.gor | group chrom", "sizes.txt", "chr1\t5\n"),
        ("gor a.gor | calc n #n#", "lib.gorq", "def #n# = 2; gor a.gor"),
        ("gor <(create y = gor b.gor; gor [y])", "b.gor", "#c\tp\tv\nchr1\t1\tz\n"),
        ("gor <(pgor b.gor)", "b.gor", "#c\tp\tv\nchr1\t1\tz\n"),
        ("pgor b.gor", "b.gor", "#c\tp\tv\nchr1\t1\ty\nchr7\t1\tz\n"),
        ("gor a.gor | write w.gorz", "a.gor", "#c\tp\tv\nchr1\t1\tz\n"),
        ("nor m.tsv", "m.tsv", "#k\tw\nx\t2\n"),
    ],
)
def test_any_input_counts(query, name, text, gor, ran):
    script = f"include lib.gorq; create x = {query}; create z = nor [x]; nor [z]"
    before = gor(script, config="config.txt")
    ran.clear()
    assert gor(script, config="config.txt") == before
    assert ran == []
    Path(name).write_text(text)
    assert before != gor(script, config="config.txt") == gor(script, config="config.txt", reuses_results=False)


def test_names_spaces_and_unread_files_do_not_count(gor, ran):
    gor("create x = gor d.gord -f A; create y = gor [x] | top 1; gor [y]")
    Path("b.gor").write_text("changed")
    gor("create the other = gor [ first ]   | top 1; create first = gor  d.gord -f A; gor [the other]")
    assert len(ran) == 2


@pytest.mark.parametrize(
    "query",
    [
        "norrows 1 | calc r random()",
        "norrows 1 | calc r date()",
        "norcmd {cat m.tsv}",
        "nor .",
        "norrows 1 | calc s system('true')",
    ],
)
def test_what_may_differ_is_reused_only_under_a_signature(query, gor, ran):
    for signature, count in (("", 2), ("| signature -file a.gor", 1), ("| signature -filecontent a.gor", 1)):
        ran.clear()
        for _ in range(2):
            gor(f"create x = {query} {signature}; nor [x]")
        assert len(ran) == count
    assert not list(Path(os.environ["XDG_CACHE_HOME"]).glob("gorpy/results-1/use-*"))


def test_signatures(gor, ran, monkeypatch):
    def reruns(signature, change):
        gor(f"create x = norrows 1 | signature {signature}; nor [x]")
        ran.clear()
        change()
        gor(f"create x = norrows 1 | signature {signature}; nor [x]")
        return bool(ran)

    Path("long").write_text("a" * 1024)
    assert reruns("-file long", lambda: Path("long").write_text("a" * 1025))
    assert not reruns("-filecontent long", lambda: Path("long").write_text("a" * 1026))
    assert reruns("-filecontent long", lambda: Path("long").write_text("b"))
    monkeypatch.setattr(time, "time", lambda: 600)
    assert not reruns("-timeres 60", lambda: monkeypatch.setattr(time, "time", lambda: 659))
    assert reruns("-timeres 60", lambda: monkeypatch.setattr(time, "time", lambda: 660))
    with pytest.raises(ParsingError, match="exactly one"):
        gor("create x = norrows 1 | signature; nor [x]")


def test_a_written_file_is_written_again_if_it_is_gone(gor, ran):
    script = "create x = gor a.gor | tee >(write t.gor) | write w.gor; gor t.gor w.gor"
    for name in ("t.gor", "w.gor", "t.gor"):
        assert len(gor(script)) == 2
        os.remove(name)


def test_a_damaged_cache_is_mended(gor, ran):
    for damage in (lambda path: path.write_text("x"), Path.unlink):
        for pattern in ("*.gorz", "*.json"):
            assert gor("create x = gor a.gor; gor [x]") == [["chr1", "1", "x"]]
            damage(next(stored()[0].parent.glob(pattern)))
    assert gor("create x = gor a.gor; gor [x]") == [["chr1", "1", "x"]]


def test_a_failure_names_its_create_and_leaves_nothing(gor, ran):
    with pytest.raises(GorError, match="CREATE bad, THROWIF"):
        gor("create bad = gorrows -p chr1:0-300000 | throwif pos = 250000; create z = gor [bad]; gor [z]")
    assert os.listdir(Path(os.environ["XDG_CACHE_HOME"], "gorpy/results-1")) == ["lock"]


def test_a_stored_nor_table_keeps_every_row(gor):
    query = "norrows 4 | calc a decode(RowNum,'0,##x,1,,2,#y,') | select a"
    assert gor(f"create x = {query}; nor [x]") == gor(query) == [["##x"], [""], ["#y"], [""]]


def test_a_nested_script_s_names_are_its_own(gor, ran):
    script = "create x = gor a.gor; gor <(create x = gor b.gor; gor [x]) | join -snpsnp [x]"
    assert gor(script) == [["chr1", "1", "y", "x"]]
    with pytest.raises(ParsingError, match="cycle"):
        gor("create x = gor [y]; create y = gor [x]; gor a.gor")


def test_the_least_recently_used_go_but_never_what_is_in_use(gor, ran):
    def script(number):
        return f"create x = gorrows -p chr1:0-5000 | calc n {number} | calc m md5(str(pos)); gor [x] | top 1"

    with Run(Settings()) as other:
        stream = other.start(script(0))
        gor(script(1), cache_bytes=1)
        assert len(stored()) == 2
        assert next(stream.batches()).size == 1
    most = int(2.5 * stored()[0].stat().st_size)
    for number in (1, 0, 2):
        time.sleep(0.02)
        gor(script(number), cache_bytes=most)
    ran.clear()
    assert gor(script(0)) and gor(script(2)) and not ran
    assert len(stored()) == 2
    assert stored()[0].parent.stat().st_mode & 0o077 == 0
    assert gor("exec gor cache")[0][:2] == ["results", "2"]
    assert gor("exec gor cache purge")[0][:3] == ["results", "0", "0"]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_stopping_a_script_stops_its_workers(how):
    import psutil

    script = (
        "; ".join(f"create x{n} = gorrows -p chr{n}:0-9000000000 | write w{n}.gorz" for n in (1, 2)) + "; norrows 1"
    )
    with subprocess.Popen([PROGRAMS / "gorpipe", script, "-workers", "2"], stderr=subprocess.PIPE) as process:
        wait_until(lambda: len(os.listdir()) == 2)
        children = psutil.Process(process.pid).children()
        process.send_signal(how)
        assert process.stderr.read() == b"" or how == signal.SIGKILL
    wait_until(lambda: not any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in children))
    assert children
    assert os.listdir() == [] or how == signal.SIGKILL


def test_the_flags_on_scripts(ran):
    def gorpipe(*words):
        return subprocess.run([PROGRAMS / "gorpipe", *words], capture_output=True, text=True, check=True).stdout

    script = "create x = nor d.gord | calc r random() | select Source; nor [x]"
    assert Path(gorpipe(script, "-virtualfile", "x").strip()).read_text() == "#Source\nA\nB\n"
    first = gorpipe(script, "-signature")
    assert first == gorpipe(script, "-signature")
    Path("b.gor").write_text("changed")
    assert first != gorpipe(script, "-signature")
    gorpipe("gor a.gor | log -l seen", "-logdir", ".")
    assert next(Path().glob("*.log")).read_text().endswith(", chr1\t1\tx - seen\n")
