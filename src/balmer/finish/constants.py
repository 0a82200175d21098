"""The digits of a formula's constants: as few as the fit needs."""

import math

import numpy as np

from balmer.finish.refinement import Covariances
from balmer.formula.arrays import Floats, evaluate
from balmer.formula.tree import (
    Formula,
    free_constants,
    per_group,
    with_constants,
    with_group_values,
)
from balmer.problem.noise import FLOAT_NOISE, rms
from balmer.problem.rows import Rows


def _to_digits(value: float, digits: int) -> float:
    return float(f"{value:.{digits - 1}e}")


def with_digits(formula: Formula, digits: int) -> Formula:
    shorter = with_constants(formula, [_to_digits(v, digits) for v in free_constants(formula)])
    if not (own := per_group(formula)):
        return shorter
    return with_group_values(shorter, [[_to_digits(v, digits) for v in g.values] for g in own])


class Rounder:
    """Shortens constants without a noticeable change in the likelihood of all `count` rows.

    A `care` under 1 keeps more digits.
    """

    def __init__(self, sample: Rows, weights: Floats, count: int, care: float = 1.0) -> None:
        self.X, self.y = sample.X, sample.y
        self.weights = weights / (rms(weights * self.y) or 1.0)
        self.count, self.care = count, care

    def evenly(self, formula: Formula) -> Formula:
        """Give all constants the same number of digits, as few as will do."""
        predicted = evaluate(formula, self.X)
        allowed = self._allowed_shift(predicted, nats=0.2)
        for digits in range(int(np.clip(-math.log10(allowed), 3, 17)), 17):
            rounded = with_digits(formula, digits)
            if self._distance(evaluate(rounded, self.X), predicted) <= allowed:
                return rounded
        return formula

    def to_errors(self, formula: Formula, errors: Covariances) -> Formula:
        """Round each constant well within its error, and let the later ones make up for it."""
        predicted = evaluate(formula, self.X)
        allowed = self._allowed_shift(predicted, nats=2.0)
        # An exact fit's errors come from rounding, which does not average out as noise does.
        exact = self._distance(predicted, self.y) < FLOAT_NOISE
        for caution in (1e3 if exact else self.care, self.care, 0.03 * self.care):
            values = round_in_turn(free_constants(formula), errors.shared, caution)
            rounded = with_constants(formula, values)
            if per_group(formula):
                own = _round_groups(formula, values - free_constants(formula), errors, caution)
                rounded = with_group_values(rounded, own)
            if self._distance(evaluate(rounded, self.X), predicted) <= allowed:
                return rounded
        return self.evenly(formula)

    def _distance(self, first: Floats, second: Floats) -> float:
        return rms(self.weights * (first - second))

    def _allowed_shift(self, predicted: Floats, nats: float) -> float:
        error = self._distance(predicted, self.y)
        return self.care * error * math.sqrt(2 * nats / self.count) + 0.01 * FLOAT_NOISE


def round_in_turn(constants: list[float], covariance: Floats, caution: float) -> Floats:
    values, left = np.array(constants), covariance.copy()
    for i in range(len(values)):
        deviation = math.sqrt(max(left[i, i], 0.0))
        rounded = _shortest(values[i], caution * deviation + 1e-15 * abs(values[i]))
        if deviation > 0:
            shares = left[i] / left[i, i]
            values[i + 1 :] += shares[i + 1 :] * (rounded - values[i])
            left -= np.outer(shares, left[i])
        values[i] = rounded
    return values


def _round_groups(
    formula: Formula, moved: Floats, errors: Covariances, caution: float
) -> list[Floats]:
    """Each group's constants make up for how the shared ones have moved, and are then rounded."""
    shared, scales = len(moved), np.sqrt(np.diag(errors.shared)) + 1e-300
    pull = np.linalg.pinv(errors.shared / scales / scales[:, None]) @ (moved / scales) / scales
    values = [leaf.values for leaf in per_group(formula)] + (
        errors.by_group[:, shared:, :shared] @ pull
    ).T
    deviations = caution * np.abs(np.einsum("gii->ig", errors.within)) + 1e-15 * np.abs(values)
    return list(np.vectorize(_shortest)(values, deviations))


def _shortest(value: float, deviation: float) -> float:
    """Within a tenth of a deviation, or within two if that is too round to be chance."""
    for digits in range(1, 17):
        rounded = _to_digits(value, digits)
        remarkable = abs(value) * 10.0**-digits > 30 * deviation
        if abs(rounded - value) <= (2 if remarkable else 0.1) * deviation:
            return rounded
    return value
