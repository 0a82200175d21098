"""Noise models: how the size of the errors varies between rows, and how heavy their tails are."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from balmer.formula.arrays import Floats
from balmer.problem.rows import Rows

# Rounding in a law's own arithmetic leaves errors up to about this share of the target.
FLOAT_NOISE = 1e-12

# An error's scale is |value| + offset · median|value|.
_OFFSETS = {"mixed": 1.0, "relative": 1e-6}
# In nats: the simplest account of the noise wins a near tie.
_PRICES = {"additive": 0.0, "mixed": 4.0, "relative": 2.0, "rounding": 0.0}
_HEAVY_PRICE = 6.0
_MAX_RANGE = 1e40  # of the weights, so that their squares stay floats
_DEGREES = 3.0  # of Student's t
# Rows that miss an otherwise exact law must leave a loss, as a better law may explain them.
_LEAST_SCALE = 2e-6


@dataclass(frozen=True)
class NoiseModel:
    """Gaussian errors or, if `heavy`, Student's t."""

    kind: str
    heavy: bool = False

    def __str__(self) -> str:
        return f"{self.kind}, heavy-tailed" if self.heavy else self.kind

    @property
    def inefficiency(self) -> float:
        """The variance of a constant, over what least squares would claim with these weights."""
        return (_DEGREES + 3) / (_DEGREES + 1) if self.heavy else 1.0

    def scale_terms(self, values: Floats) -> tuple[float, float]:
        """An error's scale is the first plus the second times |value|, up to a common factor."""
        if self.kind not in _OFFSETS or not values.any():
            return 1.0, 0.0
        magnitudes = np.abs(values[values != 0])
        return _OFFSETS[self.kind], 1 / max(_middle(magnitudes), magnitudes.max() / _MAX_RANGE)

    def inverse_scales(self, values: Floats) -> Floats:
        absolute, relative = self.scale_terms(values)
        return 1 / (absolute + relative * np.abs(values))

    def weights(self, rows: Rows, predicted: Floats) -> Floats:
        """Least squares with these weights is a step towards the likelihood's optimum."""
        return self.weigher(rows, predicted)(rows, predicted)

    def weigher(self, sample: Rows, predicted: Floats) -> Callable[[Rows, Floats], Floats]:
        """`weights` for any rows of a table, on the scales that this sample of it shows."""
        absolute, relative = self.scale_terms(predicted)

        def gaussian(rows: Rows, values: Floats) -> Floats:
            return rows.prior * (1 / (absolute + relative * np.abs(values)))

        if not self.heavy:
            return gaussian
        residuals = gaussian(sample, predicted) * (sample.y - predicted)
        scale = (rms(residuals) or 1.0) * math.sqrt(_t_variance(_unit_squares(residuals)))
        scale = max(scale, _LEAST_SCALE * _middle(np.abs(gaussian(sample, predicted) * sample.y)))

        def student(rows: Rows, values: Floats) -> Floats:
            weights = gaussian(rows, values)
            return weights / np.sqrt(_DEGREES + (weights * (rows.y - values) / scale) ** 2)

        return student

    def misfit(self, rows: Rows, predicted: Floats) -> float:
        """The negative log likelihood at the best common scale, plus the model's own price."""
        weights = rows.prior * self.inverse_scales(predicted)
        floor = FLOAT_NOISE * rms(weights * rows.y) or float(np.finfo(float).tiny)
        residuals = weights * (rows.y - predicted)
        spread = max(rms(residuals), floor)
        per_row = math.log(spread) - np.log(weights).mean()
        price = _PRICES[self.kind] + _HEAVY_PRICE * self.heavy
        if not self.heavy or spread == floor:
            return len(weights) * (per_row + 0.5 * math.log(2 * math.pi * math.e)) + price
        squares = _unit_squares(residuals)
        variance = max(_t_variance(squares), (floor / spread) ** 2)
        per_row += 0.5 * math.log(variance * _DEGREES * math.pi)
        per_row += math.lgamma(_DEGREES / 2) - math.lgamma((_DEGREES + 1) / 2)
        per_row += (_DEGREES + 1) / 2 * np.log1p(squares / (_DEGREES * variance)).mean()
        return len(weights) * per_row + price


MIXED = NoiseModel("mixed")
# Its scales come from the digits of the table, through the rows' prior.
ROUNDING = NoiseModel("rounding")
MODELS = tuple(
    NoiseModel(kind, heavy) for heavy in (False, True) for kind in ("mixed", "additive", "relative")
)


def likeliest(models: tuple[NoiseModel, ...], rows: Rows, predicted: Floats) -> NoiseModel:
    return min(models, key=lambda model: model.misfit(rows, predicted))


def rms(values: Floats) -> float:
    """The root mean square, safe from overflow and underflow."""
    largest = float(np.abs(values).max())
    if not 0 < largest < math.inf:
        return largest
    shares = values / largest
    # BLAS would start threads of its own, and round by their number.
    return largest * math.sqrt(np.einsum("i,i", shares, shares) / len(shares))


def _middle(values: Floats) -> float:
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def _unit_squares(residuals: Floats) -> Floats:
    return (residuals / (rms(residuals) or 1.0)) ** 2


def _t_variance(squares: Floats) -> float:
    """The squared scale of Student's t, by a few steps of expectation-maximisation."""
    variance = max(_middle(squares) * 1.7, 1e-30)
    for _ in range(4):
        shrunk = (_DEGREES + 1) * squares / (_DEGREES + squares / variance)
        variance = max(float(shrunk.mean()), 1e-30)
    return variance
