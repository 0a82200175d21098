"""Noise models: how the size of the errors varies between rows, and how heavy their tails are."""

import math
from dataclasses import dataclass

import numpy as np

from balmer.formula.arrays import Floats

# Rounding in a law's own arithmetic leaves errors up to about this share of the target.
FLOAT_NOISE = 1e-12

# An error's scale is |value| + offset · median|value|.
_OFFSETS = {"additive": math.inf, "mixed": 1.0, "relative": 1e-6}
# In nats: the simplest account of the noise wins a near tie.
_PRICES = {"additive": 0.0, "mixed": 4.0, "relative": 2.0}
_HEAVY_PRICE = 6.0
_HEAVY_DEGREES = 3.0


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
        return (_HEAVY_DEGREES + 3) / (_HEAVY_DEGREES + 1) if self.heavy else 1.0

    def scale_terms(self, values: Floats) -> tuple[float, float]:
        """An error's scale is the first plus the second times |value|, up to a common factor."""
        if self.kind == "additive" or not values.any():
            return 1.0, 0.0
        return _OFFSETS[self.kind], 1 / _middle(np.abs(values[values != 0]))

    def inverse_scales(self, values: Floats) -> Floats:
        absolute, relative = self.scale_terms(values)
        return 1 / (absolute + relative * np.abs(values))

    def weights(self, y: Floats, predicted: Floats, prior: Floats) -> Floats:
        """Residuals times these have the likelihood's optimum as their least-squares fit."""
        weights = prior * self.inverse_scales(predicted)
        if self.heavy:
            squares = _unit_squares(weights * (y - predicted))
            weights = weights / np.sqrt(_HEAVY_DEGREES + squares / _t_variance(squares))
        return weights

    def misfit(self, y: Floats, predicted: Floats, prior: Floats) -> float:
        """The negative log likelihood at the best common scale, plus the model's own price."""
        weights = prior * self.inverse_scales(predicted)
        floor = FLOAT_NOISE * rms(weights * y) or np.finfo(float).tiny
        residuals = weights * (y - predicted)
        spread = max(rms(residuals), floor)
        per_row = math.log(spread) - np.log(weights).mean()
        if not self.heavy:
            return len(y) * (per_row + 0.5 * math.log(2 * math.pi * math.e)) + _PRICES[self.kind]
        if spread == floor:
            return math.inf
        squares, degrees = _unit_squares(residuals), _HEAVY_DEGREES
        variance = max(_t_variance(squares), (floor / spread) ** 2)
        per_row += 0.5 * math.log(variance * degrees * math.pi)
        per_row += math.lgamma(degrees / 2) - math.lgamma((degrees + 1) / 2)
        per_row += (degrees + 1) / 2 * np.log1p(squares / (degrees * variance)).mean()
        return len(y) * per_row + _PRICES[self.kind] + _HEAVY_PRICE


ADDITIVE, MIXED = NoiseModel("additive"), NoiseModel("mixed")
MODELS = tuple(NoiseModel(kind, heavy) for heavy in (False, True) for kind in _OFFSETS)


def rms(values: Floats) -> float:
    """The root mean square, safe from overflow and underflow."""
    largest = np.abs(values).max()
    return float(largest * np.sqrt(np.mean((values / largest) ** 2))) if largest else 0.0


def _middle(values: Floats) -> float:
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def _unit_squares(residuals: Floats) -> Floats:
    return (residuals / (rms(residuals) or 1.0)) ** 2


def _t_variance(squares: Floats) -> float:
    """The squared scale of Student's t, by a few steps of expectation-maximisation."""
    variance = _middle(squares) * 1.7 or 1.0
    for _ in range(4):
        variance = np.mean((_HEAVY_DEGREES + 1) * squares / (_HEAVY_DEGREES + squares / variance))
        variance = variance or 1.0
    return variance
