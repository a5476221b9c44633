"""The breadth benchmark covers everything, and its jobs run."""

import subprocess
import sys
from pathlib import Path

import pytest
from servers import PROGRAMS

from gorpy.commands.registry import command_names
from gorpy.expressions.declaration import all_functions

sys.path.append(str(Path(__file__).parent.parent / "benchmarks"))
from breadth import read_jobs
from breadth_data import Maker

ROWS = 1000


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("breadth")
    Maker(folder, ROWS, 1).make()
    return folder


def test_everything_has_a_job():
    assert {*command_names(), *(each.name for each in all_functions())} <= {job.name.split()[0] for job in read_jobs()}


@pytest.mark.parametrize("job", read_jobs(), ids=lambda job: job.name)
def test_job_gives_rows(job, data, gor):
    if job.tool:
        done = subprocess.run([PROGRAMS / "gorpy", *job.tool], cwd=data, capture_output=True, check=True)
        assert done.stdout + done.stderr
        return
    rows = gor(
        job.query.replace("{rows}", str(ROWS)) + " | top 5" * (job.most < 10_000), root=str(data), config="config.txt"
    )
    assert rows or "written" in job.query or not job.has_floor  # a search may find nothing in so few rows
