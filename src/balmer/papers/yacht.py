"""Cao et al.'s protocol: 50 runs an arm, paired by seed, scored by R² on all raw rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.stats import wilcoxon

from ..checks import check_table
from ..evolution.generations import Evolution
from ..evolution.plan import CAO, Plan
from ..formula.arrays import Floats
from ..io.columns import select
from ..io.tables import read_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RUNS = 50


@dataclass(frozen=True)
class Arm:
    """One entry or row a run."""

    r2: Floats
    candidates: Floats
    nodes: Floats
    probabilities: Floats  # of the operators

    @property
    def median(self) -> float:
        return float(np.median(self.r2))

    @property
    def spread(self) -> float:
        """The interquartile range."""
        return float(np.ptp(np.percentile(self.r2, [25, 75])))

    @property
    def outliers(self) -> int:
        """The runs beyond a box plot's whiskers."""
        lower, upper = np.percentile(self.r2, [25, 75])
        return int(np.sum(np.abs(self.r2 - (lower + upper) / 2) > 2 * self.spread))

    def p(self, other: Arm) -> float:
        """Of the two-sided Wilcoxon signed-rank test."""
        return float(wilcoxon(self.r2, other.r2).pvalue)


class Table:
    """Rows to fit. An arm that several experiments share runs once."""

    def __init__(self, X: Floats, y: Floats) -> None:
        self.X, self.y = X, y
        self._arms: dict[str, Arm] = {}

    def arm(self, options: dict[str, Any], repeats: int = 1) -> Arm:
        """`RUNS` runs, or a multiple, from seed 0 and with these changes to the paper's GP."""
        plan, runs = Plan(**CAO | options), repeats * RUNS
        if (key := repr((replace(plan, dpmogp=None), plan.learning, runs))) not in self._arms:
            done = [Evolution(self.X, self.y, plan, seed).run() for seed in range(runs)]
            self._arms[key] = Arm(
                np.array([1 - run.error**2 / self.y.var() for run in done]),
                np.array([run.history[-1].candidates for run in done]),
                np.array([run.history[-1].nodes for run in done]),
                np.array([list(run.operator_probabilities().values()) for run in done]),
            )
        return self._arms[key]


def open_table(path: Path) -> Table:
    """The last column is the target."""
    return _table(path, path.stat().st_mtime_ns)


@cache
def _table(path: Path, _modified: int) -> Table:
    X, y, *_ = select(read_table(str(path)))
    check_table(X.to_numpy(), y.to_numpy(), list(X.columns), str(y.name))
    if y.nunique() == 1:
        raise ValueError(f"{path}: R² is undefined, as {y.name!r} never changes.")
    return Table(X.to_numpy(), y.to_numpy())


def draw_arms(axes: Axes, arms: dict[str, Arm]) -> None:
    axes.boxplot([arm.r2 for arm in arms.values()], tick_labels=list(arms))
    axes.set(ylabel="R²")
    axes.tick_params(axis="x", labelsize=8)
