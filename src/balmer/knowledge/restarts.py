"""A given formula's constants with no starting values: many quick fits, the best of them bred."""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from balmer.formula.arrays import Floats
from balmer.formula.tree import (
    Constant,
    Formula,
    PerGroup,
    columns,
    fitted,
    name_constants,
    per_group,
    rewrite,
    with_constants,
    with_group_values,
)
from balmer.numeric.curves import Curve
from balmer.numeric.fitter import Effort
from balmer.search.problem import new_sample
from balmer.search.rows import Rows

_ROWS, _GROUP_ROWS = 320, 96
_BATCH, _PARENTS = 64, 12
# Fresh starts for a group, and the share of its sum of squares that it must be leaving unexplained.
_RETRIES = ((8, 1e-24), (64, 1e-3), (256, 0.05), (0, 0.0))
_QUICK = Effort(25, 1e-5, math.inf, 1e-30, math.inf)
_THOROUGH = Effort(1000, 1e-14, math.inf, 0.0, math.inf)
# A constant is often a column's typical value, or its spread, to one of these powers.
_POWERS = np.array([0, 0, 0, 0, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -2, -2, 2, -3])


def pooled(formula: Formula, group: int | None = None) -> Formula:
    """Each constant that differs between groups takes its value in one of them, or its median."""

    def change(node: Formula) -> Formula:
        if not isinstance(node, PerGroup):
            return node
        value = np.median(node.values) if group is None else node.values[group]
        return Constant(float(value), True, node.name, node.bounds)

    return rewrite(formula, change)


class _Trials:
    """Fits of one formula, whose constants all have names, to one table at a time."""

    def __init__(self, formula: Formula, capacity: int, rng: np.random.Generator) -> None:
        self.curve, self.rng = Curve(formula, capacity), rng
        self.used, leaves = columns(formula), fitted(formula)
        self.own = np.array([leaf.value for leaf in leaves])
        self.low, self.high = np.array([leaf.bounds for leaf in leaves]).reshape(-1, 2).T

    def load(self, rows: Rows) -> None:
        self.rows, sample = rows, new_sample(rows, rows.prior)
        self.curve.load(sample.data, sample.windows)

    def fit(self, starts: Floats, effort: Effort = _QUICK) -> tuple[Floats, Floats]:
        """A fit that leaves the bounds ranks after all that keep them."""
        values, losses = self.curve.fit(starts, effort)
        inside = ((values >= self.low) & (values <= self.high)).all(axis=1)
        usable = (np.abs(values) < 1e100).all(axis=1) & (losses < 1e100)
        return values, np.where(usable, losses + 1e3 * ~inside, math.inf)

    def draw(self, count: int) -> Floats:
        rng, shape = self.rng, (count, len(self.own))
        pool = [self.rows.X[:, column] for column in self.used] * 4 + [self.rows.y]

        def magnitudes() -> Floats:
            which, place = rng.integers(len(pool), size=shape), rng.random(shape)
            sizes = np.empty(shape)
            for index, values in enumerate(pool):
                spread = np.ptp(values) * 10 ** (-2.3 * place[which == index])
                typical = rng.choice(values, len(spread))
                sizes[which == index] = np.where(rng.random(len(spread)) < 0.5, typical, spread)
            return np.where(sizes == 0, 1.0, sizes)

        powers = rng.choice(_POWERS, shape).astype(float)
        values = magnitudes() ** powers * magnitudes() ** (rng.random(shape) < 0.1)
        vague = (powers == 0) | (rng.random(shape) < 0.4)
        values *= 10 ** (vague * rng.normal(0.2, 0.7, shape)) * rng.choice([1, 1, 1, -1], shape)
        return self._inside(values)

    def _inside(self, values: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            between = self.low + self.rng.random(values.shape) ** 2 * (self.high - self.low)
        mirrored = np.where(
            values < self.low, self.low + np.abs(values), self.high - np.abs(values)
        )
        outside = (values < self.low) | (values > self.high)
        return np.where(outside, np.where(np.isfinite(between), between, mirrored), values)

    def breed(self, parents: Floats) -> Floats:
        """Each child draws some constants afresh, and mutates others as Gong does."""
        rng, children = self.rng, parents[self.rng.integers(len(parents), size=_BATCH)]
        rates = rng.choice([1.0, 1.0, 2.0, 99.0], (_BATCH, 1)) / len(self.curve.nonlinear)
        widths = 10 ** rng.uniform(-2, 0, (_BATCH, 1))
        mutated = self._inside(children * (1 + widths * rng.normal(size=children.shape)))
        return np.where(rng.random(children.shape) < rates, self.draw(_BATCH), mutated)

    def best(self, patience: float, spend: Callable[[int], bool]) -> Floats:
        values, losses = self.fit(self.own[None])
        waited = 0
        while len(self.curve.nonlinear) and waited < patience and losses[0] > _QUICK.floor:
            if not spend(_BATCH):
                break
            children, theirs = self.fit(self.breed(values))
            waited = 0 if theirs.min() < 0.99 * losses[0] else waited + _BATCH
            values, losses = np.vstack([values, children]), np.append(losses, theirs)
            # Parents with nearly one loss are one minimum, found several times.
            order = np.argsort(losses, kind="stable")
            distinct = order[np.append(True, losses[order][1:] > 1.001 * losses[order][:-1])]
            values, losses = values[distinct[:_PARENTS]], losses[distinct[:_PARENTS]]
        values, losses = self.fit(values[:4], _THOROUGH)
        return self._canonical(values[losses.argmin()], losses.min())

    def _canonical(self, values: Floats, loss: float) -> Floats:
        """Among equal fits, as of two like terms, prefer positive and rising constants."""

        def rank(values: Floats) -> tuple[float, ...]:
            rounded = (float(f"{value:.3g}") for value in values[self.curve.nonlinear])
            return (values[self.curve.nonlinear] < 0).sum(), *rounded

        for _ in range(len(self.curve.nonlinear)):
            starts = []
            for i, j in itertools.combinations_with_replacement(self.curve.nonlinear, 2):
                starts.append(values.copy())
                starts[-1][[i, j]] = -values[i] if i == j else values[[j, i]]
            others, losses = self.fit(np.array(starts))
            equal = others[losses <= loss * (1 + 1e-4) + 1e-26]
            best = min(equal, key=rank, default=values)
            if not rank(best) < rank(values):
                break
            values = self.fit(best[None], _THOROUGH)[0][0]
        return values


def fit_globally(
    formula: Formula,
    rows: Rows,
    rng: np.random.Generator,
    effort: float,
    spend: Callable[[int], bool],
) -> Formula:
    """Least squares on some of the rows. `spend` is asked for each batch of fits."""
    formula = name_constants(formula)
    if not fitted(formula):
        return formula
    rows = rows.take(rows.draw(rng, _ROWS))
    trials = _Trials(formula, max(len(rows.X), len(rows.y)), rng)
    trials.load(rows)
    patience = effort * min(60 + 60 * len(trials.curve.nonlinear) ** 2, 3000)
    return with_constants(formula, trials.best(patience, spend))


def fit_each_group(formula: Formula, rows: Rows, rng: np.random.Generator) -> Formula:
    """Fit the constants that differ, group by group, with the shared ones held.

    A group that fits badly tries the others' values, and fresh ones.
    """
    held = rewrite(
        formula, lambda n: replace(n, free=False, name="") if isinstance(n, Constant) else n
    )
    leaves, trials = per_group(formula), _Trials(pooled(held), _GROUP_ROWS, rng)
    values = np.array([leaf.values for leaf in leaves]).T
    order = np.argsort(rows.X[:, leaves[0].column], kind="stable")
    groups, firsts = np.unique(rows.X[order, leaves[0].column].astype(int), return_index=True)
    members = dict(zip(groups, np.split(order, firsts[1:]), strict=True))
    errors = np.zeros(len(values))

    def improve(group: int, starts: int) -> None:
        own = members[group]
        trials.load(rows.take(own[:: -(-len(own) // _GROUP_ROWS)]))
        tried = [values[[group]], np.abs(values[[group]])]
        if starts:
            tried += [values[rng.integers(len(values), size=8)], trials.draw(starts)]
        found, losses = trials.fit(np.vstack(tried))
        if (least := losses.min()) < math.inf:
            equal = found[losses <= 1.001 * least + 1e-26]
            values[group] = equal[(equal < 0).sum(axis=1).argmin()]
        errors[group] = least

    for group in groups:
        improve(group, 0)
    for starts, poor in _RETRIES if len(trials.curve.nonlinear) else ():
        typical = min(np.sort(errors[groups])[len(groups) // 5], max(poor, errors[groups].min()))
        for group in groups[errors[groups] > max(4 * typical, poor)]:
            improve(group, starts)
    return with_group_values(formula, values.T)
