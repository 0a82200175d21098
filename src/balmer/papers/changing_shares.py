"""Gong et al. ask what operator shares that change over time would do to the densities.

Two tests in the coupled model, each at an equal total of proposals. The first moves a matched CMO
earlier or later. The second trades a wide, exploring step against a narrow, refining one. Each
starts once with the optimum inside the population and once with it far outside.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from balmer.papers.experiment import Result, experiment
from balmer.theory import Density, Gaussian, Mutation, coupled_model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

GENERATIONS = 16
TOURNAMENT_SIZE = 2
STARTS = {"optimum inside": (-1.0, 1.0), "optimum outside": (2.0, 4.0)}
EXPLORE, REFINE = Gaussian(2.0), Gaussian(0.02)


def _rising(t: int) -> float:
    return (t - 1) / (GENERATIONS - 1)


def _falling(t: int) -> float:
    return 1 - _rising(t)


PLANS = {
    "matched CMO": {
        "constant": [Mutation(0.5)],
        "early": [Mutation(_falling)],
        "late": [Mutation(_rising)],
    },
    "two fixed widths": {
        "constant": [Mutation(0.5, EXPLORE), Mutation(0.5, REFINE)],
        "explore, then refine": [Mutation(_falling, EXPLORE), Mutation(_rising, REFINE)],
        "refine, then explore": [Mutation(_rising, EXPLORE), Mutation(_falling, REFINE)],
    },
}


@experiment("Q3", "Operator shares that change over time, in the density model")
def changing_shares(figure: Figure) -> Iterator[Result]:
    figure.set_size_inches(10, 7)
    panels = figure.subplots(len(PLANS), len(STARTS), sharex=True).flat
    for axes, (test, start) in zip(panels, product(PLANS, STARTS), strict=True):
        errors = {name: _errors(start, mutations) for name, mutations in PLANS[test].items()}
        for name, error in errors.items():
            yield Result(f"final RMS error: {test}, {start}, {name}", error[-1])
            axes.semilogy(error / errors["constant"], label=f"{name}: ends at {error[-1]:.1e}")
        axes.set(
            title=f"{test}, {start}",
            xlabel="generation",
            ylabel="RMS error / that of constant shares",
        )
        axes.set_ylim(0.08, 25)
        axes.legend(loc="lower left", fontsize="small")


def _errors(start: str, mutations: list[Mutation]) -> np.ndarray:
    history = coupled_model(
        Density.uniform(*STARTS[start]), TOURNAMENT_SIZE, GENERATIONS, *mutations
    )
    return np.array([density.rms() for density in history])
