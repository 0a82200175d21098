"""A given formula's constants with no starting values: many quick fits, the best of them bred."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from balmer.formula.arrays import Floats
from balmer.formula.operators import operators_named
from balmer.formula.tree import (
    Constant,
    Formula,
    PerGroup,
    fitted,
    name_constants,
    per_group,
    rewrite,
    walk,
    with_constants,
    with_group_values,
)
from balmer.knowledge.curves.conventions import conventional
from balmer.knowledge.curves.trials import BATCH, QUICK, THOROUGH, Trials
from balmer.problem.rows import Rows

_ROWS, _EXTREMES, _GROUP_ROWS = 320, 16, 96
_PARENTS = 12
_PERIODIC = operators_named(["sin", "cos", "tan"])
# Fresh starts for a group, and the share of its sum of squares that it must be leaving unexplained.
_RETRIES = ((8, 1e-24), (64, 1e-3), (256, 0.05), (0, 0.0))


def pooled(formula: Formula, group: int | None = None) -> Formula:
    """Each constant that differs between groups takes its value in one of them, or its median."""

    def change(node: Formula) -> Formula:
        if not isinstance(node, PerGroup):
            return node
        value = np.median(node.values) if group is None else node.values[group]
        return Constant(float(value), True, node.name, node.bounds)

    return rewrite(formula, change)


def _best(trials: Trials, patience: float, spend: Callable[[int], bool]) -> tuple[Floats, float]:
    values, losses = trials.fit(trials.own[None])
    waited = 0
    while len(trials.nonlinear) and waited < patience and losses[0] > QUICK.floor and spend(BATCH):
        children, theirs = trials.fit(trials.breed(values))
        waited = 0 if theirs.min() < 0.99 * losses[0] else waited + BATCH
        values, losses = np.vstack([values, children]), np.append(losses, theirs)
        # Parents with nearly one loss are one minimum, found several times.
        order = np.argsort(losses, kind="stable")
        distinct = order[np.append(True, losses[order][1:] > 1.001 * losses[order][:-1])]
        values, losses = values[distinct[:_PARENTS]], losses[distinct[:_PARENTS]]
    values, losses = trials.fit(values[:4], THOROUGH)
    return values[losses.argmin()], losses.min()


def _telling_rows(rows: Rows, rng: np.random.Generator) -> Rows:
    """Random ones, and those with extreme targets, which may be all there is of a narrow peak."""
    places = rows.draw(rng, _ROWS)
    if len(places) < len(rows.y) and rows.windows is None:
        places = np.union1d(places, np.argsort(rows.y)[np.arange(-_EXTREMES, _EXTREMES)])
    return rows.take(places)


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
    rows = _telling_rows(rows, rng)
    trials = Trials(formula, max(len(rows.X), len(rows.y)), rng)
    trials.load(rows)
    values, loss = _best(trials, effort * min(120 + 90 * len(trials.nonlinear) ** 2, 3000), spend)
    periodic = any(getattr(node, "operator", None) in _PERIODIC for node in walk(formula))
    return with_constants(formula, conventional(trials, values, loss, periodic))


def fit_each_group(formula: Formula, rows: Rows, rng: np.random.Generator) -> Formula:
    """Fit the constants that differ, group by group, with the shared ones held.

    A group that fits badly tries the others' values, and fresh ones.
    """
    held = rewrite(
        formula, lambda n: replace(n, free=False, name="") if isinstance(n, Constant) else n
    )
    leaves, trials = per_group(formula), Trials(pooled(held), _GROUP_ROWS, rng)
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
            values[group] = min(equal, key=lambda own: ((own < 0).sum(), np.abs(own).sum()))
        errors[group] = least

    for group in groups:
        improve(group, 0)
    for starts, poor in _RETRIES if len(trials.nonlinear) else ():
        typical = min(np.sort(errors[groups])[len(groups) // 5], max(poor, errors[groups].min()))
        for group in groups[errors[groups] > max(4 * typical, poor)]:
            improve(group, starts)
    return with_group_values(formula, values.T)
