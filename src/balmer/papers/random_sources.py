"""Cao et al.: the five random sources."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from balmer.evolution.sources import SOURCES, RandomSource
from balmer.papers.experiment import Result, compare, experiment

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

DRAWS = 1_000_000
REFERENCES = {
    "logistic": [0.2048, 0.2048, 0.5, 0.125],
    "sine": [0.232, 0.183, 0.468, 0.125],
    "tent": [0.1, 0.1, 0.5, 0.0833],
    "control": [0.2048, 0.2048, 0.5, 0.125],
    "uniform": [0.1, 0.1, 0.5, 0.0833],
}


@experiment("E15", "The logistic map and the five random sources (Cao, Figs. 1, 3 and 4)")
def random_sources(figure: Figure) -> Iterator[Result]:
    figure.set_size_inches(11, 8)
    grid = figure.add_gridspec(3, len(SOURCES), height_ratios=[1.6, 1, 1])
    _draw_bifurcations(figure.add_subplot(grid[0, :]))
    for column, name in enumerate(SOURCES):
        x = RandomSource(name, 0).draw(DRAWS)
        yield compare(
            f"{name}: share below 0.1, share from 0.9, mean, variance",
            [np.mean(x < 0.1), np.mean(x >= 0.9), x.mean(), x.var()],
            REFERENCES[name],
            atol=0.003,
        )
        histogram, scatter = (figure.add_subplot(grid[row, column]) for row in (1, 2))
        histogram.stairs(*np.histogram(x, 40, (0, 1), density=True), fill=True)
        histogram.set(title=name, xlabel="x", ylim=(0, 5))
        scatter.plot(x[:1000], x[1:1001], ".", markersize=2)
        scatter.set(xlabel="x")
        if column == 0:
            histogram.set(ylabel="density")
            scatter.set(ylabel="next x")


def _draw_bifurcations(axes: Axes) -> None:
    rates = np.linspace(0, 4, 1500)
    orbit = [np.full_like(rates, 0.3)]
    for _ in range(600):
        orbit.append(rates * orbit[-1] * (1 - orbit[-1]))
    settled = np.array(orbit[-150:])
    axes.plot(np.tile(rates, len(settled)), settled.ravel(), ",", alpha=0.4)
    axes.set(xlabel="K in x ← K x (1 − x)", ylabel="x after 450 steps", xlim=(0, 4))
