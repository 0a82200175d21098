"""Gong et al.: tournament selection alone."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from balmer.papers.experiment import Result, compare, experiment
from balmer.theory import (
    Density,
    Mixture,
    Trajectory,
    half_life,
    plot_density,
    ranked_shares,
    simulate_tournaments,
    tournament,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CLASSES = ("c1 + c2", "x + c", "2x")


def sums_of_two_leaves() -> Mixture:
    """The paper's example: the area under each sum on [0, 1], with constants uniform there."""
    triangle = Density.from_cdf(lambda f: np.where(f < 1, f**2, 2 - (2 - f) ** 2) / 2, 0, 2, 2000)
    classes = [(0.25, triangle), (0.5, Density.uniform(0.5, 1.5)), (0.25, Density.point(1))]
    return Mixture.of(dict(zip(CLASSES, classes, strict=True)))


def _shares(history: list[Mixture]) -> np.ndarray:
    """One row a class and one column a generation."""
    return np.array([list(population.shares.values()) for population in history]).T


@experiment("E2", "One round of tournaments (Gong, Fig. 1a)")
def one_round(figure: Figure) -> Iterator[Result]:
    start = sums_of_two_leaves()
    after = {size: tournament(start, size) for size in (1, 10, 100)}
    means = [population.total.mean() for population in after.values()]
    yield compare(
        "mean fitness at the start and for n = 10, 100",
        means,
        [1, 0.5493, 0.2475],
        paper=[1.0, 0.55, 0.25],
        atol=1e-3,
    )
    for size, reference in {10: [0.4431, 0.5478, 0.0090], 100: [0.9668, 0.0332, 0]}.items():
        shares = list(after[size].shares.values())
        yield compare(f"class shares for n = {size}", shares, reference, atol=1e-3)

    axes = figure.subplots()
    for size, population in after.items():
        plot_density(population.total, axes, "start" if size == 1 else f"n = {size}")
    axes.set(xlabel="fitness")
    axes.legend(title="▲ point mass")


@experiment("E3", "Repeated tournaments of 5 (Gong, Fig. 1b)")
def repeated_rounds(figure: Figure) -> Iterator[Result]:
    start = sums_of_two_leaves()
    history = [tournament(start, 5, t) for t in range(6)]
    means, shares = [population.total.mean() for population in history], _shares(history)
    yield compare(
        "mean fitness at t = 1 to 5",
        means[1:],
        [0.6671, 0.4211, 0.2227, 0.1002, 0.04483],
        atol=1e-3,
    )
    yield compare("P1 at t = 1 to 5", shares[0, 1:], [0.3421, 0.6464, 0.9850, 1, 1], atol=1e-3)

    left, right = figure.subplots(1, 2)
    for t, population in enumerate(history):
        plot_density(population.total, left, f"t = {t}")
    left.set(xlabel="fitness", xlim=(0, 1.6))
    left.legend()
    right.plot(shares.T, "o-", label=CLASSES)
    right.set(xlabel="generation", ylabel="share of the population")
    right.legend()


def _simulated_sums(count: int, generations: int, seed: int) -> Trajectory:
    """Draw real trees, so that the simulation shares nothing with the densities."""
    rng = np.random.default_rng(seed)
    is_x = rng.random((count, 2)) < 0.5
    areas = np.where(is_x, 0.5, rng.random((count, 2))).sum(axis=1)
    return simulate_tournaments(areas, 2, generations, is_x.sum(axis=1), rng)


@experiment("E4", "Tournaments of 2: the map against 20,000 simulated trees (Gong, Fig. 1c)")
def against_simulation(figure: Figure) -> Iterator[Result]:
    start = sums_of_two_leaves()
    mapped = _shares([tournament(start, 2, t) for t in range(9)])
    runs = np.array([list(_simulated_sums(20_000, 8, seed).shares.values()) for seed in range(20)])
    references = [
        [0.25, 0.25, 0.3139, 0.4078, 0.5344, 0.7155, 0.8961, 0.9863, 0.9998],
        [0.5, 0.5, 0.5533, 0.5693, 0.4650, 0.2845, 0.1039, 0.0137, 0.0002],
    ]
    for m, reference in enumerate(references):
        name = f"P{m + 1} at t = 0 to 8"
        yield compare(f"{name}, map", mapped[m], reference, atol=1e-3)
        yield compare(f"{name}, one simulation", runs[0, m], reference, atol=0.07)
        yield compare(f"{name}, mean of 20", runs[:, m].mean(axis=0), reference, atol=0.015)
    yield compare("P2 rises and then falls", 0 < mapped[1].argmax() < 8, True, paper=True)

    axes = figure.subplots()
    for m, name in enumerate(CLASSES):
        axes.plot(mapped[m], color=f"C{m}", label=name)
        axes.plot(runs[:, m].T, ".", color=f"C{m}", alpha=0.3)
    axes.set(xlabel="generation", ylabel="share of the population")
    axes.legend(title="lines: map; dots: 20 runs")


@experiment("E8", "The width of a constant's density after one tournament (Gong, Eq. 13)")
def narrowing(figure: Figure) -> Iterator[Result]:
    sizes = np.arange(1, 51)
    starts = {"Gaussian": Density.normal(cells=12_000), "uniform": Density.uniform(-1, 1, 4000)}
    ratios = {
        name: np.array([tournament(p, n, fitness=np.abs).std() for n in range(1, 51)]) / p.std()
        for name, p in starts.items()
    }
    yield compare(
        "Gaussian width ratio at n = 2, 5, 10, 20, 50",
        ratios["Gaussian"][[1, 4, 9, 19, 49]],
        [0.6028, 0.2882, 0.1572, 0.08295, 0.03446],
        rtol=1e-3,
    )
    exact = np.sqrt(6 / ((sizes + 1) * (sizes + 2)))
    gap = np.abs(ratios["uniform"] / exact - 1).max()
    yield compare("largest relative gap from the exact uniform ratio", gap, 0, atol=1e-3)

    left, right = figure.subplots(1, 2)
    fits = {"Gaussian": (0.65, 0.06, 0.055), "uniform": (1.4, 0.01, 0.018)}
    for index, (name, (xi, claimed, reference)) in enumerate(fits.items()):
        fit = (xi + 1) / (xi + sizes)
        error = fit / ratios[name] - 1
        yield compare(
            f"largest relative error of the {name} fit",
            np.abs(error).max(),
            reference,
            paper=claimed,
            atol=1e-3,
        )
        left.loglog(sizes, ratios[name], ".", color=f"C{index}", label=name)
        left.loglog(sizes, fit, color=f"C{index}", label=f"(ξ + 1) / (ξ + n), ξ = {xi}")
        right.plot(sizes, 100 * error)
    left.set(xlabel="tournament size n", ylabel="width after / width before")
    left.legend()
    right.set(xlabel="tournament size n", ylabel="error of the paper's fit (%)")


@experiment("E11", "Ten classes that do not overlap (Gong, Fig. 5)")
def ten_classes(figure: Figure) -> Iterator[Result]:
    history = [Mixture.of({f"P{m}": (0.1, Density.uniform(m, m + 1, 1)) for m in range(1, 11)})]
    for _ in range(7):
        history.append(tournament(history[-1], 2))
    shares = _shares(history)
    references = [
        [0.19, 0.3439, 0.5695, 0.8147, 0.9657],
        [0.17, 0.2465, 0.2627, 0.1572, 0.0335],
        [0.15, 0.1695, 0.1101, 0.0248, 0.0008],
    ]
    for m, reference in enumerate(references):
        yield compare(f"P{m + 1} at t = 1 to 5", shares[m, 1:6], reference, atol=1e-4)
    rank, draws = np.arange(1, 11)[:, None], 2 ** np.arange(8)
    formula = (1.1 - rank / 10) ** draws - (1 - rank / 10) ** draws
    yield compare("largest gap from the closed form", np.abs(shares - formula).max(), 0, atol=1e-12)
    peaks = shares.argmax(axis=1)
    humped = 1 + np.flatnonzero((peaks > 0) & (peaks < 7))
    yield compare("classes that rise and then fall", humped, [2, 3, 4, 5], paper=[2, 3, 4, 5])
    yield compare(
        "half-life from P1 = 0.01 for n = 2", half_life(0.01, 2), 6.108, paper=34.5, atol=1e-3
    )

    axes = figure.subplots()
    times = np.linspace(0, 7, 141)
    axes.plot(times, ranked_shares([0.1] * 10, 2, times), label=history[0].names)
    axes.set_prop_cycle(None)
    axes.plot(shares.T, "o", markersize=4)
    axes.set(xlabel="generation", ylabel="share of the population")
    axes.legend(ncols=2, title="lines: closed form; dots: map")
