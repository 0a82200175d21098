"""Ordinary problems for the search, each a view of one hole, and the way back from their fronts."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from balmer.finish.finalists import Finalist, obeys
from balmer.formula.arrays import evaluate
from balmer.formula.tree import Call, Formula, columns, fitted, name_constants, walk
from balmer.knowledge.balance import Balance
from balmer.knowledge.rounds.dimensionless import Reduction
from balmer.knowledge.rounds.pruning import simplified
from balmer.knowledge.units import Units
from balmer.problem.noise import MIXED
from balmer.problem.rows import Rows
from balmer.problem.statement import Problem
from balmer.search.islands.colonies import FEWEST_ROWS
from balmer.search.run import Search


class Subproblem(NamedTuple):
    problem: Problem
    starts: Sequence[Formula]
    restore: Callable[[list[Finalist]], list[Finalist]] = lambda found: found


@np.errstate(all="ignore")
def dimensionless(view: Subproblem, reduction: Reduction, units: Units) -> Subproblem:
    """The same rows, as a function of dimensionless groups alone."""
    problem, rows = view.problem, view.problem.rows
    scale = evaluate(reduction.scale, rows.X)
    groups = np.array([evaluate(group, rows.X) for group in reduction.groups] or [scale**0]).T
    y = rows.y - rows.observe(np.full(len(scale), reduction.offset))
    if rows.windows is None:
        prior = rows.prior * np.abs(scale)
        reduced = Rows(groups, y / scale, prior / prior.max())
    else:
        reduced = Rows(groups, y, rows.prior, (rows.windows * scale).tocsr())

    def restored(finalist: Finalist) -> Finalist:
        formula = simplified(reduction.restored(name_constants(finalist.formula)))
        short = _tidied(formula, problem)
        # Where a scale has no true zero, a constant that marks it has a dimension.
        balanced = units.offsets.any() or not Balance(short, units).dimensional
        return finalist._replace(formula=short if balanced else formula)

    def restore(found: list[Finalist]) -> list[Finalist]:
        return [each for each in map(restored, found) if obeys(each.formula, problem)]

    names = tuple(f"Π{k + 1}" for k in range(groups.shape[1]))
    limits = replace(problem.constraints, required=(), positive=False, monotonic=())
    smaller = replace(problem, names=names, rows=reduced, constraints=limits)
    if not reduction.groups:
        smaller = replace(smaller, max_size=1)
    return Subproblem(smaller, [reduction.reduced(start) for start in view.starts], restore)


def _tidied(formula: Formula, problem: Problem) -> Formula:
    """In the search's short form, got by a fit to the formula's own values.

    Multiplied out, a fitted power of a group would be several exponents that could drift apart.
    """
    powers = [
        node for node in walk(formula) if isinstance(node, Call) and node.operator.name == "pow"
    ]
    if any(fitted(node.operands[1]) and columns(node.operands[0]) for node in powers):
        return formula
    X = problem.rows.X[:: max(1, len(problem.rows.X) // (3 * FEWEST_ROWS))]
    values = evaluate(formula, X)
    if not (np.isfinite(values).all() and 1e-100 < np.abs(values).max() < 1e100):
        return formula
    own = replace(problem, rows=Rows(X, values, np.ones(len(X))), noise_models=(MIXED,))
    search = Search(own, 0, [formula])
    return search.formula(search.champion()) if search.is_exact() else formula
