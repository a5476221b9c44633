"""The plot of each array's density before and after."""

from __future__ import annotations

from collections.abc import Sequence
from typing import IO

import numpy as np

from gorpy.data.arrays import Doubles, Ints
from gorpy.errors import UsageError, excerpt, needing_extra
from gorpy.formats.base.endings import ending

BINS, BINS_A_UNIT = 170, 10  # of log2, from 0
KINDS = (".png", ".svg", ".pdf")
MAX_LEGEND_SAMPLES = 10


def histogram(logs: Doubles) -> Ints:
    """Count log2 intensities in the plot's bins. Those outside its range go to the first or the last."""
    return np.bincount((logs * BINS_A_UNIT).astype(np.int64).clip(0, BINS - 1), minlength=BINS)


def check_plot(name: str) -> None:
    """Fail unless a plot of this name can be drawn: its ending must be known, and matplotlib installed."""
    if not name.lower().endswith(KINDS):
        raise UsageError(f"Cannot draw {name}.", f"The name must end in {', '.join(KINDS)}.")
    with needing_extra("plot", "A plot"):
        import matplotlib  # noqa: F401


def draw(file: IO[bytes], name: str, samples: Sequence[str], before: Ints, after: Ints) -> None:
    """Plot each sample's density before and after RMA into a file, in the format that `name` ends in.

    `before` and `after` have a row for each sample, which is its histogram.
    """
    from matplotlib.figure import Figure
    from scipy.ndimage import gaussian_filter1d

    figure, x = Figure((10, 4), dpi=120, layout="constrained"), (np.arange(BINS) + 0.5) / BINS_A_UNIT
    panels = figure.subplots(1, 2, sharex=True)
    for axes, counts, title in zip(panels, (before, after), ("Before: probes", "After: expression"), strict=True):
        shares = gaussian_filter1d(counts / counts.sum(1, keepdims=True) * BINS_A_UNIT, 1.5)
        lines = axes.plot(x, shares.T, linewidth=1)
        axes.set(title=title, xlabel="log2 intensity", ylabel="density", ylim=(0, None))
    if len(samples) <= MAX_LEGEND_SAMPLES:
        panels[1].legend(lines, [excerpt(each, 40).replace("$", r"\$") for each in samples], frameon=False)
    figure.savefig(file, format=ending(name)[1:])
