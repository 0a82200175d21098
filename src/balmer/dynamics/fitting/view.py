"""What the data say about one right-hand side, as a linear map on its values along the course."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from balmer.dynamics.fitting.unknowns import Unknowns
from balmer.dynamics.tracing.course import FINEST, PRECISE
from balmer.finish.constants import round_in_turn
from balmer.formula.arrays import Floats, constant_slopes, evaluate
from balmer.formula.tree import Formula, free_constants
from balmer.problem.noise import rms

# A spare term can follow the errors of precise data, so they count as few samples.
_FEW = 12
ROUNDING_NATS = 2.0  # what shorter constants may cost
_STEPS = 6


def misfit(error: float, count: int, noisy: bool) -> float:
    """In nats, of `count` predictions that are off by this share of their state's spread."""
    if not error < math.inf:
        return math.inf
    gained = math.log(max(error, 10 * FINEST) / PRECISE)
    return gained * (count if noisy and gained > 0 else min(count, _FEW))


def rounded(
    values: Floats, covariance: Floats, cost: Callable[[Floats], float], is_precise: bool
) -> Floats:
    """An integrator's errors do not average out, so precise data are rounded beyond their bars."""
    allowed = cost(values) + ROUNDING_NATS
    for caution in (1e3, 30.0, 1.0, 0.03) if is_precise else (1.0, 0.03):
        if cost(shorter := round_in_turn(list(values), covariance, caution)) <= allowed:
            return shorter
    return values


class Polished(NamedTuple):
    formula: Formula
    covariance: Floats
    open: Any  # by constant: whether the data leave it undetermined


@dataclass(frozen=True)
class View:
    """For the law, `target - respond(its values at the points)` is white noise."""

    points: Floats
    target: Floats
    respond: Callable[[Floats], Floats]  # also takes several columns of values
    count: int  # of the observations
    unit: float  # the error in predicting one sample, as a share of the state's spread
    noisy: bool

    def misfit(self, residuals: Floats) -> float:
        return misfit(self.error(residuals), self.count, self.noisy)

    def cost(self, formula: Formula) -> float:
        return self.misfit(self.residuals(formula))

    def residuals(self, formula: Formula) -> Floats:
        return self.target - self.respond(evaluate(formula, self.points))

    def error(self, residuals: Floats) -> float:
        error = self.unit * rms(residuals) * math.sqrt(len(residuals) / self.count)
        return math.inf if math.isnan(error) else error

    def polish(self, formula: Formula) -> Polished:
        """Finish a fit that is nearly done, by Gauss-Newton steps."""
        residuals, root = self.residuals(formula), np.zeros((len(free_constants(formula)), 0))
        left_open = np.zeros(len(root), dtype=bool)
        for _ in range(_STEPS):
            slopes = self.respond(constant_slopes(formula, self.points))
            if not (np.isfinite(slopes).all() and np.isfinite(residuals).all()):
                break
            unknowns = Unknowns([formula])
            step, root, left_open = unknowns.solve(slopes, residuals)
            (trial,) = unknowns.formulas(unknowns.values + step)
            before, after = self.error(residuals), self.residuals(trial)
            if self.error(after) < before:
                formula, residuals = trial, after
            if not self.error(after) < before * (1 - 0.05 / self.count):
                break
        variance = residuals @ residuals / max(self.count - len(root), 1)
        return Polished(formula, variance * root @ root.T, left_open)
