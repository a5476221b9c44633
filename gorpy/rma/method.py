"""The three stages of RMA, as Bioconductor's preprocessCore computes them."""

from __future__ import annotations

import numpy as np

from gorpy.data.arrays import Array, Doubles, Ints, changes_in, rows_where, spread
from gorpy.errors import DataError

GRID = 16384  # a mode is a point of this grid, so any other would give other values
FAR_TAIL = -30  # below this z the correction cancels itself away, and a series is used
ROUNDS, TOLERANCE = 10, 0.01
POLISHED_CELLS = 1 << 16  # at a time, so that they stay in the cache


def subtract_background(intensities: Doubles) -> Doubles:
    """Return one sample's intensities without their background. Equal intensities give equal values, to the bit."""
    from scipy.special import erfcx

    mean, deviation, rate = estimate_background(intensities)
    z = (intensities - mean - rate * deviation**2) / deviation
    result: Doubles = z + np.sqrt(2 / np.pi) / erfcx(-z / np.sqrt(2))
    far = z[z < FAR_TAIL]
    result[z < FAR_TAIL] = -(1 - 2 / far**2 + 10 / far**4 - 74 / far**6) / far
    return deviation * result


def estimate_background(intensities: Doubles) -> tuple[float, float, float]:
    """Estimate the mean and deviation of the normal noise, and the rate of the exponential signal."""
    ordered = np.sort(intensities)
    mean = _mode(ordered[: ordered.searchsorted(_mode(ordered))])
    below, above = _enough(ordered[: ordered.searchsorted(mean)]), ordered[ordered.searchsorted(mean, "right") :]
    return mean, float(np.sqrt(2 * ((below - mean) ** 2).sum() / (len(below) - 1))), 1 / _mode(above - mean)


def _enough(values: Doubles) -> Doubles:
    if len(values) < 2:
        raise DataError("There are too few different intensities to estimate a background.", "Is the array blank?")
    return values


def _mode(ordered: Doubles) -> float:
    """Return the peak of an Epanechnikov density estimate of sorted values."""
    count, deviation = len(_enough(ordered)), ordered.std(ddof=1)
    whole, rest = np.divmod(np.array([0.25, 0.75]) * (count - 1), 1)
    first, third = ordered[whole.astype(int)] * (1 - rest) + ordered[whole.astype(int) + 1] * rest
    width = 0.9 * (min(deviation, (third - first) / 1.34) or deviation or abs(ordered[0]) or 1) * count**-0.2
    low, high = ordered[0] - 7 * width, ordered[-1] + 7 * width

    places = (ordered - low) / ((high - low) / (GRID - 1))
    cells = places.astype(np.int64)
    places -= cells
    weights = np.bincount(cells, 1 - places, GRID) + np.bincount(cells + 1, places, GRID)

    step = 2 * (high - low) / (2 * GRID - 1)  # not quite the grid's, as in R
    kernel = np.maximum(0, 1 - (np.fft.fftfreq(2 * GRID, 1 / (2 * GRID)) * step / (width * np.sqrt(5))) ** 2)
    density = np.fft.irfft(np.fft.rfft(weights, 2 * GRID) * np.fft.rfft(kernel))[:GRID]
    points = np.linspace(low + 4 * width, high - 4 * width, GRID)
    return float(points[np.interp(points, np.linspace(low, high, GRID), density).argmax()])


def doubled_ranks(values: Doubles) -> tuple[Array, Doubles]:
    """Return twice each value's rank from 0, where equal values share their middle one; and the values in order."""
    order = values.argsort()
    ordered = values[order]
    runs = changes_in(ordered)
    ranks = np.empty(len(values), np.int32)
    ranks[order] = spread(runs[:-1] + runs[1:] - 1, runs)
    return ranks, ordered


def quantiles(means: Doubles) -> Doubles:
    """Return the normalised value of each doubled rank, given the mean over the samples of each rank's value."""
    twice = means.repeat(2)
    return (twice[:-1] + twice[1:]) / 2


def median_polish(logs: Doubles, bounds: Ints) -> Doubles:
    """Summarise a matrix of probes by samples as one of targets by samples, by median polish.

    Each target's probes are the rows between two neighbouring bounds.
    """
    sizes, samples = np.diff(bounds), logs.shape[1]
    result = np.empty((len(sizes), samples))
    for size in np.unique(sizes).tolist():
        alike, max_targets = rows_where(sizes == size), max(1, POLISHED_CELLS // (size * samples))
        for targets in np.split(alike, range(max_targets, len(alike), max_targets)):
            result[targets] = _polish(logs[bounds[targets, None] + np.arange(size)])
    return result


def _polish(residuals: Doubles) -> Doubles:
    """Run the median polish on an array of targets by probes by samples, which is overwritten.

    Only the sum of the overall and the column effects is kept.
    """
    count, probes, samples = residuals.shape
    result, active = np.zeros((count, samples)), np.arange(count)
    row_effects, old_sums = np.zeros((count, probes)), np.zeros(count)
    for _ in range(ROUNDS):
        medians = _medians(residuals)
        residuals -= medians[:, :, None]
        row_effects += medians
        medians, overall = _medians(residuals.transpose(0, 2, 1)), _medians(row_effects)[:, None]
        residuals -= medians[:, None, :]
        row_effects -= overall
        result[active] += medians + overall

        sums = np.abs(residuals).reshape(len(active), -1).sum(1)
        with np.errstate(divide="ignore", invalid="ignore"):
            goes_on = (sums > 0) & (np.abs(1 - old_sums / sums) >= TOLERANCE)
        if not goes_on.any():
            break
        if not goes_on.all():
            active, residuals, row_effects = active[goes_on], residuals[goes_on], row_effects[goes_on]
        old_sums = sums[goes_on]
    return result


def _medians(values: Doubles) -> Doubles:
    """Return the medians along the last axis. On short rows a sort is several times as fast as np.median."""
    ordered, count = values.copy(), values.shape[-1]
    ordered.sort()
    return (ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2
