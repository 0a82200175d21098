"""Gong et al.: the constant-mutation operator (CMO), alone and with tournaments."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from balmer.papers.experiment import Result, compare, experiment
from balmer.theory import (
    Density,
    Gaussian,
    Mutation,
    Uniform,
    best_width,
    cmo,
    coupled_model,
    doubling,
    mean_after_cmo,
    plot_density,
)
from balmer.theory.selection import Fitness

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _squared_error(optimum: float) -> Fitness:
    return lambda c: (c - optimum) ** 2


@experiment("E5", "One CMO step doubles the density at the optimum (Gong, Fig. 2)")
def density_doubling(figure: Figure) -> Iterator[Result]:
    before, proposal, optimum = Density.normal(cells=1800), Gaussian(0.5), 1.0
    after = cmo(before, proposal, _squared_error(optimum))
    height, ratio = before.pdf(optimum), doubling(before, proposal, optimum)
    yield compare("density at the optimum, before", height, 0.2420, paper=0.24, atol=1e-3)
    yield compare("density at the optimum, after", height * ratio, 0.4812, paper=0.48, atol=1e-3)
    yield compare("ratio of the two", ratio, 1.9885, paper=2, atol=1e-3)
    yield compare(
        "density after, at c = -1, 0, 0.5, 1.5, 2",
        after.pdf([-1, 0, 0.5, 1.5, 2]),
        [0.1993, 0.3779, 0.3763, 0.1127, 0.0404],
        atol=1e-3,
    )

    left, right = figure.subplots(1, 2)
    plot_density(before, left, "before")
    plot_density(after, left, "after")
    left.plot([optimum] * 2, [height, height * ratio], "ko:", label="at the optimum")
    left.set(xlabel="constant c", xlim=(-3.5, 3.5))
    left.legend()
    widths = np.geomspace(0.03, 30, 40)
    for c0 in (0, 1, 2):
        ratios = [doubling(before, Gaussian(width), c0) for width in widths]
        right.semilogx(widths, ratios, label=f"optimum at {c0}")
    right.set(xlabel="deviation of the proposal", ylabel="density after / before, at the optimum")
    right.legend()


@experiment("E6", "The best width of a uniform proposal (Gong, Fig. 3)")
def best_widths(figure: Figure) -> Iterator[Result]:
    start = Density.uniform(-0.5, 0.5, cells=251)
    optima = np.array([0, 0.1, 0.25, 0.5, 1, 2, 3])
    widths = [best_width(start, Uniform, _squared_error(c0)) for c0 in optima]
    means = [
        mean_after_cmo(start, Uniform(width), _squared_error(c0))
        for c0, width in zip(optima, widths, strict=True)
    ]
    line, where = 1 + 2.5 * optima, "at c0 = 0, 0.1, 0.25, 0.5, 1, 2, 3"
    yield compare(
        f"best width {where}",
        widths,
        [1.075, 1.156, 1.592, 2.150, 3.265, 6.000, 9.000],
        paper=line,
        rtol=0.01,
    )
    yield compare(
        f"mean fitness after {where}",
        means,
        [0.05459, 0.06181, 0.09652, 0.2184, 0.7017, 2.583, 5.708],
        rtol=1e-3,
    )
    yield compare(
        "best Gaussian deviation at c0 = 0",
        best_width(start, Gaussian),
        0.3269,
        paper=0.31,
        rtol=0.01,
    )

    left, right = figure.subplots(1, 2)
    scan = np.geomspace(0.03, 100, 50)
    for c0 in (0, 0.5, 1, 3):
        after = np.array([mean_after_cmo(start, Uniform(b), _squared_error(c0)) for b in scan])
        left.semilogx(scan, after / start.rms(c0) ** 2, label=f"optimum at {c0}")
    left.set(xlabel="width B", ylabel="mean fitness after / before")
    left.legend()
    right.plot(optima, line, label="the paper's line")
    right.plot(optima, widths, "o", label="computed")
    right.set(xlabel="optimum", ylabel="best width B")
    right.legend()


@experiment("E7", "Repeated CMO steps of a fixed width (Gong)")
def repeated_steps(figure: Figure) -> Iterator[Result]:
    axes = figure.subplots()
    cases = {1: (0.85, 0.8460, 0.3254), 2: (0.88, 0.8872, 0.4146), 3: (0.91, 0.9152, 0.5173)}
    for divisor, (claimed, first, last) in cases.items():
        history = [Density.normal(cells=600)]
        for _ in range(7):
            history.append(cmo(history[-1], Gaussian(1 / divisor)))
        spread = [density.std() for density in history]
        name = f"a proposal of deviation {1 / divisor:.3g}"
        yield compare(
            f"shrinkage at step 1 with {name}",
            spread[1] / spread[0],
            first,
            paper=claimed,
            atol=2e-3,
        )
        yield compare(f"deviation at step 7 with {name}", spread[7], last, atol=2e-3)
        (dots,) = axes.plot(spread, "o", label=name)
        axes.plot(claimed ** np.arange(8), color=dots.get_color(), label=f"the paper's {claimed}^t")
    axes.set(xlabel="step t", ylabel="deviation of the constant")
    axes.legend()


@experiment("E9", "Tournaments coupled with a variance-matched CMO")
def with_tournaments(figure: Figure) -> Iterator[Result]:
    axes, start = figure.subplots(), Density.normal()
    cases = {
        (2, 1.0): [0.5121, 0.2320, 0.0934, 0.0348],
        (5, 0.2): [0.2803, 0.0610, 0.01166, 0.00216],
    }
    for (size, share), reference in cases.items():
        errors = [density.rms() for density in coupled_model(start, size, 4, Mutation(share))]
        alone = [density.rms() for density in coupled_model(start, size, 4)]
        name = f"n = {size}, CMO share {share:g}"
        yield compare(f"RMS of c at t = 1 to 4 for {name}", errors[1:], reference, rtol=0.02)
        (line,) = axes.semilogy(errors, "o-", label=name)
        axes.semilogy(alone, ":", color=line.get_color(), label=f"n = {size}, no CMO")
    axes.set(xlabel="generation", ylabel="RMS error of the constant", xticks=range(5))
    axes.legend()
