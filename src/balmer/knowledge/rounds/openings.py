"""Fits to start from: a template with simple bodies in its holes, and the user's guesses."""

from collections.abc import Callable, Iterator

import numpy as np

from balmer.finish.losses import Loss
from balmer.formula.operators import Operator
from balmer.formula.polynomials import polynomial
from balmer.formula.tree import (
    Formula,
    Variable,
    columns,
    fitted,
    per_group,
    rewrite,
    walk,
    with_constants,
    with_group_values,
)
from balmer.knowledge.curves.restarts import fit_each_group, fit_globally, pooled
from balmer.knowledge.rounds.fits import Fit, Objective, rough_price
from balmer.knowledge.template import Template
from balmer.problem.rows import Rows

WIDEST_PLANE = 8
_COMPARED_ROWS, _NEIGHBOURS = 512, 7


def simple_fillings(template: Template) -> Iterator[Fit]:
    """With a constant, a plane and a cubic in each hole, as far as its operands are few."""
    arity = sum(hole.arity for hole in template.holes)
    for degree in (0, 1, 3):
        if degree == 0 or 0 < arity * degree <= 1.5 * WIDEST_PLANE:
            fit = Fit(template.skeleton, {}, {})
            for hole in template.holes:
                body = polynomial(range(hole.arity), degree)
                fit = fit.with_body(hole, body, rough_price(body))
            yield fit


def place_guess(guess: Formula, template: Template) -> tuple[Operator, Formula]:
    """The first hole that is given all of the guess's variables, and the guess as its body."""
    variables = {leaf for leaf in walk(guess) if type(leaf) is Variable}
    node = next((each for each in template.calls if variables.issubset(each.operands)), None)
    if node is None:
        raise ValueError("With a template, a guess must be for one of its unknown functions.")
    return node.operator, rewrite(
        guess, lambda n: Variable(node.operands.index(n)) if n in variables else n
    )


def from_scratch(
    fit: Fit,
    objective: Objective,
    rng: np.random.Generator,
    effort: float = 0.15,
    spend: Callable[[int], bool] = lambda fits: True,
) -> Fit:
    """Fit all groups as one and, in case they differ too much for that, the largest first.

    Starts are fitted by least squares, so for another loss they also get rows without outliers.
    """
    formula, rows, found = fit.formula, objective.rows, []
    tables, groups = [rows], rows.X[:, -1]
    if per_group(formula):
        tables.append(rows.take(groups == np.bincount(groups.astype(int)).argmax()))
    if (objective.noise.heavy or isinstance(objective.noise, Loss)) and rows.windows is None:
        tables.append(_without_outliers(tables[-1], columns(formula), rng))
    for table in tables:
        start = fit_globally(pooled(formula), table, rng, effort / len(tables), spend)
        values = {leaf.name: leaf.value for leaf in fitted(start)}
        trial = with_constants(formula, [values[leaf.name] for leaf in fitted(formula)])
        if own := [[values[leaf.name]] * len(leaf.values) for leaf in per_group(formula)]:
            trial = fit_each_group(with_group_values(trial, own), rows, rng)
        found.append(objective.refit(fit.bound_to(trial), steps=20))
    return min(found, key=lambda fit: fit.length)


def _without_outliers(rows: Rows, used: list[int], rng: np.random.Generator) -> Rows:
    """Some rows, less the quarter whose targets are least like those of their neighbours."""
    rows = rows.take(rows.draw(rng, _COMPARED_ROWS))
    if len(rows.y) < 3 * _NEIGHBOURS or not used:
        return rows
    ranks = np.argsort(np.argsort(rows.X[:, used], axis=0), axis=0).astype(float)
    distances = (ranks**2).sum(axis=1) - 2 * ranks @ ranks.T
    nearest = np.argpartition(distances, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
    unlike = np.abs(rows.y - np.median(rows.y[nearest], axis=1))
    return rows.take(unlike <= np.quantile(unlike, 0.75))
