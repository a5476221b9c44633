"""A signal ends any query quietly and tidily; so does a full disk. As a library, gorpy leaves its host alone."""

import os
import resource
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from servers import wait_until

import gorpy

PROGRAMS = Path(sys.executable).parent
ENDLESS = "gorrows -p chr1:0-9000000000"
SILENT = """sh -c 'trap "" INT TERM HUP; echo "#C\tP"; seq -f "chr1\t%g" 9; exec sleep 600'"""
QUERIES = {
    "write": f"{ENDLESS} | write w.gorz",
    "folder": f"{ENDLESS} | write w.gord",
    "parts of a folder": "pgor <(gorrows -p chr1:0-3000000 | merge <(gorrows -p chr2:0-3000000)) | write -l 9 w.gord",
    "tee": f"{ENDLESS} | tee >(write w.gor.gz) | group chrom -count",
    "creates": f"create a = {ENDLESS} | write a.gorz; create b = {ENDLESS} | write b.gorz; norrows 1",
    "silent program": "gorcmd {" + SILENT + "} | write w.gor",
    # A task waits for a sleep in a thread that no signal interrupts.
    "stuck task": f"create a = {ENDLESS} | calc s sleep(600000) | write a.gorz; norrows 1",
}


def default_signals():
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize("to_group", [False, True])
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("name", QUERIES)
def test_a_signal_leaves_nothing(name, how, to_group):
    command = [PROGRAMS / "gorpipe", QUERIES[name], "-workers", "2"]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, process_group=0, preexec_fn=default_signals
    ) as process:
        try:
            wait_until(os.listdir)
            children = psutil.Process(process.pid).children(recursive=True)
            (os.killpg if to_group else os.kill)(process.pid, how)
            assert process.communicate(timeout=30)[1] == b""
        finally:
            process.kill()
    assert process.returncode == 130
    wait_until(lambda: not any(map(is_alive, children)))
    assert list(Path().rglob("*")) == []


def test_nohup_is_respected():
    command = ["nohup", PROGRAMS / "gorpipe", "gor /dev/stdin | write w.gor"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        process.stdin.write(b"#C\tP\nchr1\t1\n")
        process.stdin.flush()
        wait_until(os.listdir)
        process.send_signal(signal.SIGHUP)
    assert process.returncode == 0 and os.listdir() == ["w.gor"]


def test_the_shell_ends_at_sigterm_and_not_at_ctrl_c():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([PROGRAMS / "gorshell"], preexec_fn=default_signals, **pipes) as process:
        for how in (signal.SIGINT, signal.SIGTERM):
            print(QUERIES["write"], file=process.stdin, flush=True)
            wait_until(os.listdir)
            process.send_signal(how)
            wait_until(lambda: not os.listdir())
        assert process.wait(30) == 130


@pytest.mark.parametrize(
    "steps",
    [f"write w.{ending}" for ending in ("gor", "gor.gz", "gorz", "csv", "parquet", "gord")]
    + ["write -f k -d w.parquet", "write -append w.gor", "sort genome -c r | top 300000"],
)
def test_a_full_disk_is_an_error_that_leaves_nothing(steps):
    query = f"gorrows -p chr1:1-400000 | calc r random() | calc k mod(pos,2) | {steps}"
    done = subprocess.run(
        [PROGRAMS / "gorpipe", query, "-memory", "1"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)),
    )
    assert done.returncode == 255 and "Resource Error" in done.stderr and "too large" in done.stderr
    assert "Traceback" not in done.stderr and os.listdir() == []


def run_python(program):
    Path("job.py").write_text(program)
    done = subprocess.run([sys.executable, "job.py"], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def test_parallel_queries_run_in_a_pool_s_worker():
    program = """
import gorpy, multiprocessing
def count(_):
    query = "pgor <(gorrows -p chr1:1-3 | merge <(gorrows -p chr2:1-3)) | calc s sleep(100)"
    return len(gorpy.Session(".", workers=2).query(query).to_arrow())
if __name__ == "__main__":
    with multiprocessing.Pool(1) as pool:
        print(pool.map(count, [0])[0])
"""
    assert run_python(program) == "4"


def test_a_program_may_end_with_an_open_iterator():
    program = """
import gorpy
def helper(): pass
rows = gorpy.query("create a = gorrows -p chr1:1-100000; gor [a] | tee >(write w.gor)").batches()
print(next(rows).num_columns)
"""
    assert run_python(program) == "2" and os.listdir() == ["job.py"]


@pytest.mark.parametrize(
    "query",
    [
        "norrows 1 | calc a " + "if(RowNum>0,0," * 299 + "7" + ")" * 299,
        "norrows 1 | calc a " + "(" * 14 + "7" + ")" * 14,
        "norrows 1 | calc a 7" + "| where a>0" * 1990,
        "norrows 1 | calc a 7" + "| sort -c a" * 59,
        "nor <(" * 299 + "norrows 1 | calc a 7" + ")" * 299,
        "create x = norrows 1 | calc a 7" + "| top 1" * 1990 + "; nor [x]",
    ],
    ids=range(6),
)
def test_the_host_s_recursion_limit_is_left_as_it_was(query):
    before = sys.getrecursionlimit()
    assert [tuple(row) for row in gorpy.query(query)] == [(0, 7)]
    assert sys.getrecursionlimit() == before


def test_an_ordinary_query_does_not_touch_the_recursion_limit(monkeypatch):
    monkeypatch.delattr(sys, "setrecursionlimit")
    assert len(gorpy.query("nor <(norrows 3 | calc a if(RowNum>1,abs(2),3)) | sort -c a").to_arrow()) == 3
