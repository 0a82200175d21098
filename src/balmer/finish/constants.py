"""A formula's constants on all rows: their last refinement, their errors and their digits."""

import math
from collections.abc import Iterable

import numpy as np

from balmer.formula.arrays import Floats, constant_slopes, evaluate
from balmer.formula.tree import Formula, free_constants, with_constants
from balmer.search.noise import FLOAT_NOISE, NoiseModel, rms
from balmer.search.rows import Rows

_REFINEMENTS = 3


def _triangle(formula: Formula, blocks: Iterable[Rows]) -> Floats:
    """R of the QR factors of the weighted Jacobian, with the residuals as its last column.

    The blocks hold residuals as their targets, and weights as their priors.
    """
    triangle = np.zeros((len(free_constants(formula)) + 1,) * 2)
    for rows in blocks:
        block = np.vstack([constant_slopes(formula, rows.X).T, rows.y]) * rows.prior
        block[~np.isfinite(block)] = 0
        triangle = np.asarray(np.linalg.qr(np.hstack([triangle.T, block]).T, mode="r"))
    return triangle


def _root_inverse(triangle: Floats) -> Floats:
    """The inverse of the Jacobian's part of R. What the data cannot determine comes out huge."""
    square = triangle[:-1, :-1]
    scales = np.abs(square).max(axis=0)
    scales[scales == 0] = 1
    left, singular, right = np.linalg.svd(square / scales)
    return (right.T / np.maximum(singular, 1e-15)) @ left.T / scales[:, None]


def refine(formula: Formula, rows: Rows, noise: NoiseModel) -> tuple[Formula, Floats]:
    """Finish a fit that is nearly done, by Gauss-Newton steps. Also returns the covariance."""
    count = len(free_constants(formula))
    if count == 0:
        return formula, np.zeros((0, 0))
    X, y = rows.X, rows.y
    predicted = evaluate(formula, X)
    misfit = noise.misfit(rows, predicted)
    for _step in range(_REFINEMENTS):
        weights = noise.weights(rows, predicted)
        weights /= rms(weights * y)
        spread = rms(weights * (y - predicted))
        triangle = _triangle(formula, Rows(X, y - predicted, weights).blocks())
        root = _root_inverse(triangle)
        trial = with_constants(formula, free_constants(formula) + root @ triangle[:-1, -1])
        values = evaluate(trial, X)
        gain = misfit - noise.misfit(rows, values) if np.isfinite(values).all() else -math.inf
        if gain > 0:
            formula, predicted, misfit = trial, values, misfit - gain
        if not gain > 0.05:
            break
    root *= spread * math.sqrt(noise.inefficiency * len(y) / max(len(y) - count, 1))
    return formula, root @ root.T


@np.errstate(all="ignore")
def extend_fit(
    formula: Formula, sample: Rows, table: Rows, noise: NoiseModel
) -> tuple[Formula, Floats]:
    """Take constants that are refined on a sample to the whole table, in one pass over it."""
    values, predicted = free_constants(formula), sample.predict(formula)
    weigh = noise.weigher(sample, predicted)
    unit = rms(weigh(sample, predicted) * sample.y)

    def weighed(block: Rows) -> Rows:
        predicted = block.predict(formula)
        return Rows(block.X, block.y - predicted, weigh(block, predicted) / unit)

    triangle = _triangle(formula, map(weighed, table.blocks()))
    root = _root_inverse(triangle)
    # Reweighting alone takes only part of the step under heavy tails. This makes it Newton's.
    formula = with_constants(formula, values + noise.inefficiency * root @ triangle[:-1, -1])
    root *= triangle[-1, -1] * math.sqrt(noise.inefficiency / (len(table.y) - len(values)))
    return formula, root @ root.T


def _to_digits(value: float, digits: int) -> float:
    return float(f"{value:.{digits - 1}e}")


class Rounder:
    """Shortens constants without a noticeable change in the likelihood of all `count` rows."""

    def __init__(self, sample: Rows, weights: Floats, count: int) -> None:
        self.X, self.y = sample.X, sample.y
        self.weights = weights / rms(weights * self.y)
        self.count = count

    def evenly(self, formula: Formula) -> Formula:
        """Give all constants the same number of digits, as few as will do."""
        values, predicted = free_constants(formula), evaluate(formula, self.X)
        allowed = self._allowed_shift(predicted, nats=0.2)
        for digits in range(int(np.clip(-math.log10(allowed), 3, 17)), 17):
            rounded = with_constants(formula, [_to_digits(value, digits) for value in values])
            if self._distance(evaluate(rounded, self.X), predicted) <= allowed:
                return rounded
        return formula

    def to_errors(self, formula: Formula, covariance: Floats) -> Formula:
        """Round each constant well within its error, and let the later ones make up for it."""
        predicted = evaluate(formula, self.X)
        allowed = self._allowed_shift(predicted, nats=2.0)
        # An exact fit's errors come from rounding, which does not average out as noise does.
        exact = self._distance(predicted, self.y) < FLOAT_NOISE
        for caution in (1e3 if exact else 1.0, 1.0, 0.03):
            values = _round_in_turn(free_constants(formula), covariance, caution)
            rounded = with_constants(formula, values)
            if self._distance(evaluate(rounded, self.X), predicted) <= allowed:
                return rounded
        return self.evenly(formula)

    def _distance(self, first: Floats, second: Floats) -> float:
        return rms(self.weights * (first - second))

    def _allowed_shift(self, predicted: Floats, nats: float) -> float:
        error = self._distance(predicted, self.y)
        return error * math.sqrt(2 * nats / self.count) + 0.01 * FLOAT_NOISE


def _round_in_turn(constants: list[float], covariance: Floats, caution: float) -> Floats:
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


def _shortest(value: float, deviation: float) -> float:
    """Within a tenth of a deviation, or within two if that is too round to be chance."""
    for digits in range(1, 17):
        rounded = _to_digits(value, digits)
        remarkable = abs(value) * 10.0**-digits > 30 * deviation
        if abs(rounded - value) <= (2 if remarkable else 0.1) * deviation:
            return rounded
    return value
