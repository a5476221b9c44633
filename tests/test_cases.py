"""Every case: as it is, with tiny batches, and without the rewrites. No answer may depend on either."""

import re
from pathlib import Path

import casefile
import pytest

from gorpy.cli.gorpipe import main

CASES = {
    f"{path.parent.name}/{path.stem}:{case.name}": (common, case)
    for path in sorted(Path(__file__).parent.glob("cases/*/*.cases"))
    for common, cases in [casefile.read(path)]
    for case in cases
}


def is_long(case):
    return any("rows" in query.text and re.search(r"000|\d001", query.text) for query in case.all("query"))


@pytest.mark.parametrize("batch_rows", [0, 1, 3])
@pytest.mark.parametrize("name", CASES)
def test_case(name, batch_rows, folder, capfdbinary, monkeypatch):
    common, case = CASES[name]
    monkeypatch.setenv("GORPY_BATCH_ROWS", str(batch_rows * 333 if is_long(case) else batch_rows))
    options = casefile.lay_out(folder, common, case)
    if batch_rows == 3:
        options += ["-norewrite", "all"]
    for query, answer in case.steps():
        status = main([query.text.strip(), *options])
        out, err = (text.decode(errors="replace") for text in capfdbinary.readouterr())
        assert casefile.judge(answer, status, out, err) is None, query.text
