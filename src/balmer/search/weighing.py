"""The weights of the referee's rows, from the likeliest account of a formula's residuals."""

from typing import NamedTuple

import numpy as np

from balmer.formula.arrays import Floats
from balmer.formula.tree import Formula
from balmer.problem.noise import ROUNDING, NoiseModel, likeliest, rms
from balmer.problem.rounding import ROUNDING_TOLERANCE, rounding_errors
from balmer.problem.statement import Problem
from balmer.search.candidates.prices import LOSS_FLOOR

# Under this loss the errors are the arithmetic's, and say nothing about noise.
CLEAN_LOSS = 1e-16
# Rounding can explain a loss only up to this one.
_ROUNDED_LOSS = 1e-4


class Weighing(NamedTuple):
    noise: NoiseModel
    weights: Floats

    def resembles(self, other: "Weighing") -> bool:
        return self.noise == other.noise and (
            self.noise == ROUNDING or np.log(self.weights / other.weights).std() <= 0.03
        )


def by_target(problem: Problem) -> Weighing:
    """For clean data, and until there is a formula to judge by."""
    noise, rows = problem.noise_models[0], problem.rows
    return Weighing(noise, rows.prior * noise.inverse_scales(rows.y))


def by_residuals(problem: Problem, formula: Formula, loss: float) -> Weighing | None:
    """None if the residuals say nothing."""
    rows = problem.rows
    predicted = rows.predict(formula)
    if loss < LOSS_FLOOR or not np.isfinite(predicted).all():
        return None
    if loss < _ROUNDED_LOSS and rows.windows is None:
        errors = rounding_errors(formula, rows.X, rows.y)
        if rms((rows.y - predicted) / errors) < ROUNDING_TOLERANCE:
            return Weighing(ROUNDING, rows.prior / errors)
    if loss < CLEAN_LOSS:
        return None
    noise = likeliest(problem.noise_models, rows, predicted)
    return Weighing(noise, noise.weights(rows, predicted))
