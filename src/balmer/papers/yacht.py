"""Cao et al.'s protocol: 50 runs an arm, paired by seed, scored by R² on all raw rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.stats import wilcoxon

from balmer.checks import check_table
from balmer.evolution.generations import Evolution
from balmer.evolution.plan import CAO, Plan
from balmer.formula.arrays import Floats
from balmer.io.columns import select
from balmer.io.tables import read_table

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
    """Rows to fit. A run that several experiments share is made once."""

    def __init__(self, X: Floats, y: Floats) -> None:
        self.X, self.y = X, y
        self._runs: dict[str, list[tuple[Any, ...]]] = {}

    def arm(self, options: dict[str, Any], repeats: int = 1) -> Arm:
        """`RUNS` runs, or a multiple, from seed 0 and with these changes to the paper's GP."""
        plan, count = Plan(**CAO | options), repeats * RUNS
        done = self._runs.setdefault(repr((replace(plan, dpmogp=None), plan.learning)), [])
        done += [self._run(plan, seed) for seed in range(len(done), count)]
        return Arm(*map(np.array, zip(*done[:count], strict=True)))

    def _run(self, plan: Plan, seed: int) -> tuple[Any, ...]:
        run = Evolution(self.X, self.y, plan, seed).run()
        last, probabilities = run.history[-1], list(run.operator_probabilities().values())
        return 1 - run.error**2 / self.y.var(), last.candidates, last.nodes, probabilities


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
