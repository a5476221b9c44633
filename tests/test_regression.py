"""REGRESSION against least squares and SciPy's distributions; what PLINKREGRESSION refuses; and stopping."""

import math
import shutil
import threading
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from scipy import integrate, stats

from gorpy.errors import DataError
from gorpy.execution.workers import Workers
from gorpy.stopping import checkpoint


def write(calls, phenotype, covariate=None):
    Path("g.gor").write_text(f"#Chrom\tPos\tRef\tAlt\tValues\nchr1\t1\tA\tG\t{''.join(map(str, calls))}\n")
    for name, values in (("y", phenotype), ("c", calls if covariate is None else covariate)):
        Path(f"{name}.tsv").write_text(f"#PN\t{name}\n" + "".join(f"s{at}\t{v}\n" for at, v in enumerate(values)))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("noise", [1, 1e-7])
def test_linear_model(gor, seed, noise):
    random = np.random.default_rng(seed)
    calls, ages = random.integers(0, 4, 30), random.normal(50, 9, 30)
    values = calls + ages / 10 + random.normal(0, noise, 30)
    write(calls, values, ages)
    terms, known = np.column_stack([np.ones(30), calls, ages])[calls < 3], values[calls < 3]
    betas, (left,), *_ = np.linalg.lstsq(terms, known)
    errors = np.sqrt(np.diag(np.linalg.inv(terms.T @ terms)) * left / (len(known) - 3))
    wanted = np.column_stack([betas, errors, betas / errors, 2 * stats.t.sf(abs(betas / errors), len(known) - 3)])
    found = np.array([row[-4:] for row in gor("gor g.gor | regression y.tsv -linear -covar c.tsv")], float)
    assert found == pytest.approx(wanted, rel=1e-4, abs=0)


@pytest.mark.parametrize(("samples", "noise"), [(300, 0.01), (20_000, 2.5)])
def test_linear_p_below_the_smallest_double(gor, samples, noise):
    random = np.random.default_rng(0)
    calls = random.integers(0, 3, samples)
    write(calls, values := calls + random.normal(0, noise, samples))
    fit, student = stats.linregress(calls, values), stats.t(samples - 2)
    t = fit.slope / fit.stderr
    share, _ = integrate.quad(lambda x: math.exp(student.logpdf(x) - student.logpdf(t)), t, 2 * t, points=[1.01 * t])
    wanted = (student.logpdf(t) + math.log(2 * share)) / math.log(10)
    assert wanted < -330
    assert float(Decimal(gor("gor g.gor | regression y.tsv -linear")[1][-1]).log10()) == pytest.approx(wanted, abs=3e-5)


@pytest.mark.skipif(not shutil.which("plink2"), reason="needs plink2")
def test_linear_p_is_plink2s(gor):
    random = np.random.default_rng(0)
    write(calls := random.binomial(2, 0.3, 20), 10 + calls + random.integers(0, 4, 20))
    ours, theirs = gor("gor g.gor | regression y.tsv -linear")[1][-1], gor("gor g.gor | plinkregression y.tsv")[0][-3]
    assert float(ours) == pytest.approx(float(theirs), rel=1e-4)


@pytest.mark.parametrize(
    ("phenotype", "options", "message"),
    [
        ("0 1 0 1", "", "no cases(.|\n)*Give -1"),
        ("2 2 NA 2", "", "no controls"),
        ("0 0 0 0", "-1", "no cases"),
        ("1,5 2,5 3 4", "", "decimal comma"),
        ("yes no yes no", "", "must be a number"),
        ("3.5 3.5 3.5 3.5", "", "no two different values"),
        ("1.5 2.5 3 4", "-covar c.tsv", "decimal comma"),
    ],
)
def test_what_plink2_would_skip_or_misread(gor, phenotype, options, message):
    write([0, 1, 2, 1], phenotype.split(), ["1", "2,5", "3", "4"])
    with pytest.raises(DataError, match=message):
        gor(f"gor g.gor | plinkregression y.tsv {options}")


def test_a_long_call_ends_with_its_query():
    workers, has_begun, rounds = Workers(2), threading.Event(), []

    def long_call():
        has_begun.set()
        for _ in range(2000):
            rounds.append(threading.Event().wait(0.01))
            checkpoint()

    workers.start(long_call)
    has_begun.wait()
    workers.close()
    assert len(rounds) < 2000
