"""Losses that a user names or writes, in the place of a noise model.

Near a fit any loss is least squares on working residuals, as in a generalised linear model. The
search runs on those, so it never calls the loss, and finalists are ranked by the loss itself.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from balmer.formula.arrays import Floats
from balmer.formula.custom import compile_function, count_operands
from balmer.options import suggestion
from balmer.problem.noise import FLOAT_NOISE, NoiseModel, likeliest, rms
from balmer.problem.rows import Rows

_NAMED = re.compile(r"\s*([a-z]+)\s*(?:\(\s*([-+.e\d]+)\s*\))?\s*", re.IGNORECASE)
SIGMAS_PER_MEDIAN = 1.4826  # of Gaussian errors' sizes
# Huber's threshold over the median error: 95% efficient on Gaussian noise.
_HUBER = 1.345 * SIGMAS_PER_MEDIAN
_SCALES = (NoiseModel("additive", heavy=True), NoiseModel("relative", heavy=True))


def _huber(y: Floats, p: Floats, threshold: float) -> Floats:
    near = np.minimum(np.abs(y - p), threshold)
    return near * (np.abs(y - p) - near / 2)


def _divergence(y: Floats, p: Floats) -> Floats:
    return np.where(p < 0, np.nan, np.where(y > 0, y * np.log(y / p), 0.0) - y + p)


# A loss of (y, prediction, parameter), and its degree in the error. Degree 0 marks a likelihood.
_LOSSES: dict[str, tuple[Callable[..., Floats], float]] = {
    "squared": (lambda y, p, _: (y - p) ** 2, 2),
    "absolute": (lambda y, p, _: np.abs(y - p), 1),
    "huber": (_huber, 2),
    "quantile": (lambda y, p, level: (y - p) * (level - (y < p)), 1),
    "relative": (lambda y, p, _: (1 - p / y) ** 2, 2),
    "poisson": (lambda y, p, _: _divergence(y, p), 2),
    "logistic": (lambda y, p, _: _divergence(y, p) + _divergence(1 - y, 1 - p), 0),
}


@dataclass(frozen=True)
class Loss(NoiseModel):
    function: Any = None  # the user's own, compiled
    name: str = ""  # of that function
    parameter: float = math.nan
    adaptive: bool = False  # whether Huber's threshold follows the residuals

    def __str__(self) -> str:
        return self.name or self.kind

    @np.errstate(all="ignore")
    def values(self, y: Floats, predicted: Floats) -> Floats:
        """By row, above the loss of a perfect prediction."""
        if self.function:
            return self.function(y, predicted) - np.nan_to_num(self.function(y, y))
        return _LOSSES[self.kind][0](y, predicted, self.parameter)

    def mean(self, rows: Rows, predicted: Floats) -> float:
        mean = np.average(self.values(rows.y, predicted), weights=rows.prior**2)
        return max(float(mean), 0.0) if np.isfinite(mean) else math.inf

    def adapted(self, rows: Rows, predicted: Floats) -> "Loss":
        if not self.adaptive:
            return self
        typical = max(np.median(np.abs(rows.y - predicted)), FLOAT_NOISE * rms(rows.y))
        return replace(self, parameter=_HUBER * float(typical))

    def misfit(self, rows: Rows, predicted: Floats) -> float:
        degree, mean = 2 if self.function else _LOSSES[self.kind][1], self.mean(rows, predicted)
        if degree == 0:
            return len(rows.y) * mean
        nudged = self.values(rows.y[:256], rows.y[:256] * (1 - FLOAT_NOISE))
        floor = np.abs(np.nan_to_num(nudged)).mean() + np.finfo(float).tiny
        return len(rows.y) / degree * math.log(max(mean, floor))

    def tosses_coins(self, y: Floats) -> bool:
        """Then the predictions fix the size of the errors, which need not be estimated."""
        return self.kind == "logistic" and not (y % 1).any()

    def weights(self, rows: Rows, predicted: Floats) -> Floats:
        return self.working(rows, predicted)[1]

    def working(self, rows: Rows, predicted: Floats) -> tuple[Floats, Floats]:
        """Residuals and weights, from differences over about half a typical error.

        A row's curvature is that of its loss were the prediction right, which is Fisher's
        information, scaled to the curvature that all rows show. Kinks are thereby smoothed.
        """
        y, p = rows.y, predicted
        if self.kind in ("squared", "relative"):
            return y - p, rows.prior / (np.abs(y) if self.kind == "relative" else 1)
        if self.kind == "logistic":
            return y - p, rows.prior / np.sqrt(np.maximum(p * (1 - p), 1e-12))
        step = self._step(rows, p)
        with np.errstate(all="ignore"):
            slope = (self.values(y, p + step / 1e3) - self.values(y, p - step / 1e3)) * 500 / step
            expected, seen = self._bend(p, p, step), self._bend(y, p, step)
            usable = np.isfinite(slope + seen + expected) & (expected > 0)
            share = np.mean(seen[usable] / expected[usable]) if usable.any() else 1.0
            curvature = expected * np.clip(share, 0.02, 1e3)
            weights = np.sqrt(np.where(usable, curvature, 0.0))
            weights = np.maximum(weights / (weights.max() or 1), 1e-12)
            return np.where(usable, -slope / curvature, 0.0), rows.prior * weights

    def _step(self, rows: Rows, p: Floats) -> Floats:
        """Half a typical error; wider where the loss is flat, and narrower at its domain's edge."""
        scales = 1 / likeliest(_SCALES if self.function else _SCALES[:1], rows, p).inverse_scales(p)
        step = scales * np.median(np.abs(rows.y - p) / scales) / 2
        step = np.maximum(step, 1e-6 * np.abs(p) + 1e-9 * rms(rows.y))
        for _ in range(30):
            if (self._bend(p, p, step / 2) != 0).any():
                break
            step *= 2
        for _ in range(30):
            if not (outside := ~np.isfinite(self._bend(p, p, 4 * step))).any():
                break
            step[outside] /= 4
        return step

    def _bend(self, y: Floats, p: Floats, step: Floats) -> Floats:
        with np.errstate(all="ignore"):
            ends = self.values(y, p + step) + self.values(y, p - step)
            return (ends - 2 * self.values(y, p)) / step**2

    def check(self, y: Floats, target: str, used: Any = slice(None)) -> None:
        y, numbers = y[used], np.arange(len(y))[used]
        rules = {
            "relative": (y == 0, "must not be 0"),
            "poisson": (y < 0, "must not be negative"),
            "logistic": ((y < 0) | (y > 1), "must be from 0 to 1"),
        }
        if self.kind in rules and (wrong := rules[self.kind][0]).any():
            place = f"{y[wrong.argmax()]:g} in row {numbers[wrong.argmax()]}"
            raise ValueError(
                f"For the {self} loss {target!r} {rules[self.kind][1]}, but is {place}."
            )
        excess = self.values(y[:1000], np.full(len(y[:1000]), y.mean()))
        if (
            not np.isfinite(excess).all()
            or excess.min() < -1e-9 * excess.max()
            or (np.ptp(y[:1000]) and not excess.any())
        ):
            raise ValueError(
                f"The loss {self}(y, prediction) must be finite, and least where they agree."
            )


def working(noise: NoiseModel, rows: Rows, predicted: Floats) -> tuple[Floats, Floats]:
    """Least squares on these residuals, with these weights, is a step towards the optimum."""
    if isinstance(noise, Loss):
        return noise.working(rows, predicted)
    return rows.y - predicted, noise.weights(rows, predicted)


def read_loss(loss: Any) -> Loss:
    if callable(loss):
        name = getattr(loss, "__name__", "custom").strip("<>")
        if count_operands(loss) != 2:
            raise ValueError(f"The loss {name!r} must take two floats: y and the prediction.")
        return Loss("custom", name=name, function=compile_function(loss, 2))
    parts = _NAMED.fullmatch(str(loss))
    name = parts[1].lower() if parts else str(loss)
    if not parts or name not in _LOSSES:
        raise ValueError(f"Unknown loss {loss!r}. {suggestion(name, _LOSSES)}")
    if parts[2] is None:
        return Loss(name, parameter=0.5, adaptive=name == "huber")
    try:
        parameter = float(parts[2])
    except ValueError:
        parameter = math.nan
    if not 0 < parameter < {"quantile": 1, "huber": math.inf}.get(name, 0):
        raise ValueError(f"Cannot use {loss!r}: write quantile(0.9), huber(2.5) or a bare name.")
    return Loss(name, parameter=parameter)
