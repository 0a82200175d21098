"""Pictures of densities and forecasts. Matplotlib is imported only when one is drawn."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from balmer.theory.density import Density
from balmer.theory.population import Trajectory

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_CLASSES = 6


def plot_density(density: Density, axes: Axes | None = None, label: str | None = None) -> Axes:
    """Draw the density as a curve, and each point mass as a stem as tall as its mass."""
    if axes is None:
        axes = _new_figure().subplots()
    x = np.union1d(density.centres, np.linspace(density.edges[0], density.edges[-1], 1000))
    (curve,) = axes.plot(x, density.pdf(x), label=label)
    for position, mass in density.atoms.items():
        axes.plot([position] * 2, [0, mass], color=curve.get_color(), marker="^", markevery=[1])
    axes.set_ylabel("density")
    return axes


def plot_forecast(
    forecast: Trajectory, outcome: Trajectory | None = None, figure: Figure | None = None
) -> Figure:
    """Draw the forecast as lines and the outcome as dots: fitness, and the largest classes."""
    figure = _new_figure() if figure is None else figure
    runs = [(forecast, "forecast", "-")]
    if outcome is not None:
        runs.append((outcome, "outcome", "o"))
    labelled = any(run.shares for run, _, _ in runs)
    panels = figure.subplots(1, 1 + labelled, squeeze=False)[0]
    _draw_fitness(panels[0], runs)
    if labelled:
        _draw_shares(panels[1], runs)
    for axes in panels:
        axes.set_xlabel("generation")
        axes.locator_params(axis="x", integer=True)
        axes.legend()
    return figure


def _new_figure() -> Figure:
    from matplotlib.figure import Figure

    return Figure(figsize=(10, 4), layout="constrained")


def _draw_fitness(axes: Axes, runs: list[tuple[Trajectory, str, str]]) -> None:
    lower, _, upper = runs[0][0].quartiles.T
    axes.fill_between(range(lower.size), lower, upper, alpha=0.15, label="forecast quartiles")
    for run, name, style in runs:
        axes.plot(run.median, style, color="C0", label=f"{name} median")
        axes.plot(run.mean, style, color="C1", label=f"{name} mean")
    shown = np.concatenate([[*run.median, *run.mean] for run, _, _ in runs])
    shown = shown[np.isfinite(shown)]
    if 0 < 100 * shown.min() < shown.max():
        axes.set_yscale("log")
    axes.set_ylabel("fitness")


def _draw_shares(axes: Axes, runs: list[tuple[Trajectory, str, str]]) -> None:
    peaks: dict[object, float] = {}
    for run, _, _ in runs:
        for name, shares in run.shares.items():
            peaks[name] = max(peaks.get(name, 0.0), shares.max())
    for index, name in enumerate(sorted(peaks, key=lambda name: -peaks[name])[:MAX_CLASSES]):
        for run, kind, style in runs:
            shares = run.shares.get(name, np.full(run.mean.size, 0.0 if run.shares else np.nan))
            label = str(name) if kind == "forecast" else None
            axes.plot(shares, style, color=f"C{index}", label=label)
    axes.set_ylabel("share of the population")
