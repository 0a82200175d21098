"""A formula's constants on all rows: their last refinement, their errors and their digits."""

import math

import numpy as np

from balmer.formula.arrays import Floats, constant_slopes, evaluate
from balmer.formula.tree import Formula, free_constants, with_constants
from balmer.search.noise import FLOAT_NOISE, NoiseModel, Rows, rms

_BLOCK = 32_768
_REFINEMENTS = 3


def _triangle(formula: Formula, X: Floats, residuals: Floats, weights: Floats) -> Floats:
    """R of the QR factors of the weighted Jacobian, with the residuals as its last column."""
    triangle = np.zeros((len(free_constants(formula)) + 1,) * 2)
    for start in range(0, len(X), _BLOCK):
        rows = slice(start, start + _BLOCK)
        block = np.column_stack([constant_slopes(formula, X[rows]), residuals[rows]])
        block = np.nan_to_num(block * weights[rows, None], posinf=0, neginf=0)
        triangle = np.asarray(np.linalg.qr(np.vstack([triangle, block]), mode="r"))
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
    X, y, _ = rows
    predicted = evaluate(formula, X)
    misfit = noise.misfit(rows, predicted)
    for _step in range(_REFINEMENTS):
        weights = noise.weights(rows, predicted)
        weights /= rms(weights * y)
        spread = rms(weights * (y - predicted))
        triangle = _triangle(formula, X, y - predicted, weights)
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


def _to_digits(value: float, digits: int) -> float:
    return float(f"{value:.{digits - 1}e}")


def round_evenly(formula: Formula, X: Floats, y: Floats, weights: Floats) -> Formula:
    """Give all constants the fewest digits that leave the error as it is, to one percent."""
    values = free_constants(formula)
    allowed = _allowed_error(formula, X, y, weights, 0.01)
    first = int(np.clip(-math.log10(allowed / rms(weights * y)), 3, 17))
    for digits in range(first, 17):
        rounded = with_constants(formula, [_to_digits(value, digits) for value in values])
        if _error(rounded, X, y, weights) <= allowed:
            return rounded
    return formula


def round_to_errors(
    formula: Formula, covariance: Floats, X: Floats, y: Floats, weights: Floats
) -> Formula:
    """Round each constant well within its error, and let the later ones make up for it."""
    allowed = _allowed_error(formula, X, y, weights, (2 + len(covariance)) / len(y))
    # An exact fit's errors come from rounding, which does not average out as noise does.
    exact = _error(formula, X, y, weights) < FLOAT_NOISE * rms(weights * y)
    for caution in (1e3 if exact else 1.0, 1.0, 0.03):
        values, left = np.array(free_constants(formula)), covariance.copy()
        for i in range(len(values)):
            deviation = math.sqrt(max(left[i, i], 0.0))
            rounded = _shortest(values[i], caution * deviation + 1e-15 * abs(values[i]))
            if deviation > 0:
                shares = left[i] / left[i, i]
                values[i + 1 :] += shares[i + 1 :] * (rounded - values[i])
                left -= np.outer(shares, left[i])
            values[i] = rounded
        if _error(with_constants(formula, values), X, y, weights) <= allowed:
            return with_constants(formula, values)
    return round_evenly(formula, X, y, weights)


def _shortest(value: float, deviation: float) -> float:
    """Within a tenth of a deviation, or within two if that is too round to be chance."""
    for digits in range(1, 17):
        rounded = _to_digits(value, digits)
        remarkable = abs(value) * 10.0**-digits > 30 * deviation
        if abs(rounded - value) <= (2 if remarkable else 0.1) * deviation:
            return rounded
    return value


def _error(formula: Formula, X: Floats, y: Floats, weights: Floats) -> float:
    residuals = weights * (y - evaluate(formula, X))
    return rms(residuals) if np.isfinite(residuals).all() else math.inf


def _allowed_error(formula: Formula, X: Floats, y: Floats, weights: Floats, share: float) -> float:
    return _error(formula, X, y, weights) * (1 + share) + 0.01 * FLOAT_NOISE * rms(weights * y)
