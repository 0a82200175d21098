"""What finishing chooses from: a front as formulas, without those that fail once written out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from balmer.formula.arrays import evaluate
from balmer.formula.polynomials import polynomial
from balmer.formula.tree import Call, Formula, columns, free_constants, size, walk
from balmer.problem.noise import NoiseModel
from balmer.problem.statement import Problem
from balmer.search.candidates.form import MAX_NODES
from balmer.search.candidates.prices import LOSS_FLOOR
from balmer.search.run import Search

# A larger constant, or its inverse, has no variance that a float can hold.
_MAX_CONSTANT = 1e150
_SMALL_TABLE = 1000


class Finalist(NamedTuple):
    formula: Formula
    length: float  # of its description, in nats
    price: float  # the same without the misfit


@dataclass(frozen=True)
class Shortlist:
    problem: Problem
    contenders: list[Finalist]
    places: Any  # of the rows that were searched
    noise: NoiseModel
    is_exact: bool
    spare_seconds: float
    # No formula is chosen that one of these beats in both size and loss.
    pinned: Sequence[Finalist] = ()
    labels: tuple[str, ...] = ()  # of the groups
    is_curve: bool = False  # whether the user gave the whole formula
    has_form: bool = False  # whether any of it is given

    @property
    def champion(self) -> Formula:
        return min(self.contenders, key=lambda finalist: finalist.length).formula


def shortlist(search: Search) -> Shortlist:
    exact = search.champion().loss < LOSS_FLOOR
    found, (rows, width) = finalists(search), search.problem.rows.X.shape
    if rows <= _SMALL_TABLE and width < min(rows - 2, MAX_NODES // 2) and not search.is_exact():
        # A curve of its size may have pushed the plane off the front, yet it wins a near tie.
        found += finalists(Search(search.problem, 0, [polynomial(range(width), 1)]))[1:]
    return Shortlist(
        search.problem, found, search.places, search.noise, exact, search.spare_seconds
    )


def finalists(search: Search) -> list[Finalist]:
    """From the smallest up. The constant is always among them."""
    problem, found = search.problem, []
    for entry in search.entries:
        formula = search.formula(entry)
        if size(formula) > problem.max_size or not columns(formula):
            formula = search.formula(entry, decimals=True)
        defined = np.isfinite(evaluate(formula, search.rows.X)).all()
        if not columns(formula) or (defined and obeys(formula, problem)):
            misfit = 0.5 * len(search.rows.y) * math.log(max(entry.loss, LOSS_FLOOR))
            found.append(Finalist(formula, entry.length, entry.length - misfit))
    return found


def shortest(front: list[Finalist], weight: float) -> Finalist:
    """Were the misfit to count this many times."""
    return min(front, key=lambda each: each.price + weight * (each.length - each.price))


def obeys(formula: Formula, problem: Problem) -> bool:
    allowed = problem.operator_names
    used = {node.operator.name for node in walk(formula) if isinstance(node, Call)}
    return (
        problem.constraints.weighted_size(formula) <= problem.max_size
        and problem.constraints.allow_structure(formula)
        and used - ({"neg"} if "sub" in allowed else set()) <= allowed
        and all(1 / _MAX_CONSTANT < abs(value) < _MAX_CONSTANT for value in free_constants(formula))
    )
