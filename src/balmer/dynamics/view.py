"""What the data say about one right-hand side, as a linear map on its values along the course."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from balmer.formula.arrays import Floats, constant_slopes, evaluate
from balmer.formula.tree import Formula, free_constants, with_constants
from balmer.search.noise import rms

# Errors under this share of a state's spread, and all errors on data without noise, are an
# integrator's or the formula's own. A spare term can follow them, so they count as few samples.
PRECISE = 1e-4
_FEW = 12
# No state is taken to be known better than this share of its spread.
FINEST = 1e-11
_STEPS = 6


def misfit(error: float, count: int, noisy: bool) -> float:
    """In nats, of `count` predictions that are off by this share of their state's spread."""
    if not error < math.inf:
        return math.inf
    gained = math.log(max(error, 10 * FINEST) / PRECISE)
    return gained * (count if noisy and gained > 0 else min(count, _FEW))


def least_squares(slopes: Floats, residuals: Floats) -> tuple[Floats, Floats]:
    """The step that best explains residuals of size 1, and a square root of its covariance."""
    lengths = np.linalg.norm(slopes, axis=0)
    lengths[lengths == 0] = 1
    left, singular, right = np.linalg.svd(slopes / lengths, full_matrices=False)
    singular = np.maximum(singular, 1e-14)
    root = right.T / singular / lengths[:, None]
    # What the data leave open stays as it is.
    return root @ (left.T @ residuals * (singular > 1e-10)), root


class Polished(NamedTuple):
    formula: Formula
    residuals: Floats
    covariance: Floats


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

    def residuals(self, formula: Formula) -> Floats:
        return self.target - self.respond(evaluate(formula, self.points))

    def error(self, residuals: Floats) -> float:
        error = self.unit * rms(residuals) * math.sqrt(len(residuals) / self.count)
        return math.inf if math.isnan(error) else error

    def polish(self, formula: Formula) -> Polished:
        """Finish a fit that is nearly done, by Gauss-Newton steps."""
        residuals, root = self.residuals(formula), np.zeros((len(free_constants(formula)), 0))
        for _ in range(_STEPS):
            slopes = self.respond(constant_slopes(formula, self.points))
            if not (np.isfinite(slopes).all() and np.isfinite(residuals).all()):
                break
            step, root = least_squares(slopes, residuals)
            trial = with_constants(formula, free_constants(formula) + step)
            before, after = self.error(residuals), self.residuals(trial)
            if self.error(after) < before:
                formula, residuals = trial, after
            if not self.error(after) < before * (1 - 0.05 / self.count):
                break
        variance = residuals @ residuals / max(self.count - len(root), 1)
        return Polished(formula, residuals, variance * root @ root.T)
