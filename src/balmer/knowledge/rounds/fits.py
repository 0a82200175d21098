"""A template with its holes filled, fitted as one formula and priced."""

import itertools
import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from balmer.finish.refinement import Covariances, count_constants, errors_of, refine
from balmer.formula.operators import Operator
from balmer.formula.tree import Formula, fitted, name_constants, per_group, size
from balmer.knowledge.balance import Balance
from balmer.knowledge.rounds.pruning import fixed, spare_constants
from balmer.knowledge.template import fill, rebind
from balmer.knowledge.units import Units
from balmer.problem.noise import NoiseModel
from balmer.problem.rows import Rows

# In nats.
_NODE, _CONSTANT, _PRECISE_VALUE = 1.5, 3.0, 7.0
# For each constant with a dimension, and for having any: that must take a tenth off the loss.
_DIMENSION, _DIMENSIONS_PER_ROW = 3.0, 0.05
_MOST_REFUSALS = 8


@dataclass(frozen=True)
class Fit:
    skeleton: Formula
    bodies: dict[Operator, Formula]
    prices: dict[Operator, float]  # of the bodies
    length: float = math.inf
    price: float = math.inf  # the length without the misfit

    @cached_property
    def formula(self) -> Formula:
        return fill(self.skeleton, self.bodies)

    def with_body(self, hole: Operator, body: Formula, price: float) -> "Fit":
        body = name_constants(body, prefix=f"{hole.name}.")
        return Fit(self.skeleton, self.bodies | {hole: body}, self.prices | {hole: price})

    def reworded(self, hole: Operator, body: Formula) -> "Fit":
        """With a body that differs by a few nodes or constants, and a price to match."""
        old = self.bodies[hole]
        change = _NODE * (size(body) - size(old)) + _CONSTANT * (
            len(fitted(body)) - len(fitted(old))
        )
        return self.with_body(hole, body, max(self.prices[hole] + change, size(body)))

    def bound_to(self, formula: Formula) -> "Fit":
        """With the values that its constants have there."""
        bodies = {hole: rebind(body, formula) for hole, body in self.bodies.items()}
        return Fit(rebind(self.skeleton, formula), bodies, self.prices)


def rough_price(formula: Formula) -> float:
    """For a formula that the search has not priced. It errs on the high side."""
    return 2.0 * size(formula) + 6.0 * count_constants(formula)


def _differences_price(formula: Formula, errors: Covariances) -> float:
    """Each group's values are sent to within their errors, as draws from the spread of all."""
    spreads = np.diag([np.std(leaf.values) for leaf in per_group(formula)])
    # In units of the errors, along directions in which those are independent.
    ratios = np.linalg.solve(errors.within + 1e-300 * np.eye(len(spreads)), spreads)
    ratios = np.linalg.svdvals(np.nan_to_num(ratios, nan=1e9, posinf=1e9, neginf=-1e9))
    each = np.minimum(0.5 + 0.5 * np.log1p(ratios**2), _PRECISE_VALUE).mean(axis=0)
    return float(np.sum(_CONSTANT + (len(ratios) - 1) * each))


@dataclass(frozen=True)
class Objective:
    """Where fits are refined and compared."""

    rows: Rows
    noise: NoiseModel
    units: Units | None

    @np.errstate(all="ignore")
    def refit(self, fit: Fit, steps: int = 6) -> Fit:
        formula, misfit = refine(fit.formula, self.rows, self.noise, steps, enough=0.1)
        rows, count = len(self.rows.y), count_constants(formula)
        # Hurvich and Tsai's correction again, since groups and templates add constants.
        price = sum(fit.prices.values()) + min(
            count * (count + 1) / max(rows - count - 1, 1e-3), 1e6
        )
        if misfit < math.inf and any(map(per_group, fit.bodies.values())):
            price += _differences_price(formula, errors_of(formula, self.rows, self.noise))
        if self.units and misfit < math.inf:
            # The zero of a scale such as Celsius is no constant of the law.
            zeros = int(np.count_nonzero(self.units.offsets))
            dimensional = max(Balance(formula, self.units).dimensional - zeros, 0)
            price += dimensional * _DIMENSION + (dimensional > 0) * _DIMENSIONS_PER_ROW * rows
        return replace(fit.bound_to(formula) if steps else fit, length=misfit + price, price=price)

    def prune(self, fit: Fit) -> Fit:
        refused: set[tuple[str, float]] = set()
        while fit.length < math.inf and len(refused) < _MOST_REFUSALS:
            errors = errors_of(fit.formula, self.rows, self.noise)
            spare = itertools.filterfalse(
                refused.__contains__, spare_constants(fit.formula, errors)
            )
            if (fix := next(spare, None)) is None:
                break
            trial = fit
            for hole, body in fit.bodies.items():
                trial = trial.reworded(hole, fixed(body, *fix))
            trial = self.refit(trial)
            if trial.length < fit.length:
                fit = trial
            else:
                refused.add(fix)
        return fit
