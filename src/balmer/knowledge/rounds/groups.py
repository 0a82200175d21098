"""With many groups, the form is searched for on some of them, and then fitted to all."""

from dataclasses import replace
from typing import Any

import numpy as np

from balmer.formula.arrays import BLOCK
from balmer.formula.tree import Formula, PerGroup, per_group, rewrite
from balmer.knowledge.curves.restarts import fit_each_group
from balmer.knowledge.rounds.fits import Fit, Objective
from balmer.problem.rows import Rows

FEW_ROWS = 6
_MOST_GROUPS = 100


class GroupSample:
    """`places` is a sample with rows of every group. `rows` are those of the groups `searched`."""

    def __init__(self, table: Rows, groups: int, rng: np.random.Generator) -> None:
        self.table, self.groups, self.rng = table, groups, rng
        self.places = _sample(table, rng) if groups else table.draw(rng, BLOCK)
        self.searched = np.sort(rng.choice(groups, min(groups, _MOST_GROUPS), replace=False))
        self.is_large = groups > _MOST_GROUPS
        if self.is_large:
            rows = table.take(np.isin(table.X[:, -1], self.searched))
            rows.X[:, -1] = np.searchsorted(self.searched, rows.X[:, -1])
            self.rows = rows.take(_sample(rows, rng))
        else:
            self.rows = table.take(self.places)

    def narrowed(self, formula: Formula) -> Formula:
        def change(node: Formula) -> Formula:
            if not isinstance(node, PerGroup):
                return node
            return replace(node, values=tuple(np.take(node.values, self.searched).tolist()))

        return rewrite(formula, change)

    @np.errstate(all="ignore")
    def widened(self, fit: Fit, objective: Objective) -> Fit:
        """The other groups start from the median, and from afresh if that leads nowhere."""
        if not self.is_large:
            return fit

        def change(node: Formula) -> Formula:
            if not isinstance(node, PerGroup):
                return node
            values = np.full(self.groups, np.median(node.values))
            values[self.searched] = node.values
            return replace(node, values=tuple(values.tolist()))

        rows = self.table.take(self.places)
        objective, groups = replace(objective, rows=rows), rows.X[:, -1].astype(int)
        fit = objective.refit(fit.bound_to(rewrite(fit.formula, change)), steps=8)
        squares = np.bincount(groups, (rows.prior * (rows.y - rows.predict(fit.formula))) ** 2)
        errors = squares / np.bincount(groups) + 1e-24 * np.mean((rows.prior * rows.y) ** 2)
        poor = ~(errors < 3 * errors[self.searched].max())
        if poor.any() and per_group(fit.formula):
            formula = fit_each_group(fit.formula, rows.take(poor[groups]), self.rng)
            fit = objective.refit(fit.bound_to(formula))
        return fit


def _sample(rows: Rows, rng: np.random.Generator) -> Any:
    """Places in the table, at random, with a few of every group."""
    places = rows.draw(rng, BLOCK)
    if len(places) == len(rows.y):
        return places
    order = np.argsort(rows.X[:, -1], kind="stable")
    groups = rows.X[order, -1]
    ranks = np.arange(len(order)) - np.searchsorted(groups, groups)
    return np.union1d(places, order[ranks < FEW_ROWS])
