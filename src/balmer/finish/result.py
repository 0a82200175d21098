"""What a search returns. It holds no data rows, and using it compiles nothing."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from balmer.formula.arrays import Floats, constant_slopes, evaluate
from balmer.formula.text import to_text
from balmer.formula.tree import Formula, free_constants, size

Verdict = Literal["exact", "within noise", "approximate", "nothing found"]


@dataclass(frozen=True)
class Equation:
    formula: Formula
    loss: float  # the mean squared error on all rows, under the user's weights
    bits: float  # the description length, less that of the shortest on the front


@dataclass(frozen=True)
class Noise:
    """A typical error is `absolute + relative * |value|`."""

    model: str
    absolute: float
    relative: float

    def at(self, values: Floats) -> Floats:
        return self.absolute + self.relative * np.abs(values)


@dataclass(frozen=True)
class Result:
    names: tuple[str, ...]
    target: str
    equations: tuple[Equation, ...]  # simplest first
    chosen: int
    covariance: Floats  # of the chosen formula's free constants
    noise: Noise
    verdict: Verdict
    explanation: str
    evaluations: int = 0
    seed: int = 0

    def formula(self, index: int | None = None) -> Formula:
        count = len(self.equations)
        if index is not None and not -count <= index < count:
            raise ValueError(f"There is no equation {index}: choose from 0 to {count - 1}.")
        return self.equations[self.chosen if index is None else index].formula

    def text(self, index: int | None = None) -> str:
        return to_text(self.formula(index), self.names)

    def front(self) -> list[dict[str, Any]]:
        """One record per equation. PySR's `score` is the fall in log loss per added node."""
        records: list[dict[str, Any]] = []
        for index, (equation, score) in enumerate(
            zip(self.equations, scores(self.equations), strict=True)
        ):
            records.append(
                {
                    "complexity": size(equation.formula),
                    "loss": equation.loss,
                    "score": score,
                    "equation": self.text(index),
                    "bits": equation.bits,
                }
            )
        return records

    def leap(self) -> int | None:
        """The equation that gains most bits on all simpler ones, if any gains."""
        bits = np.array([equation.bits for equation in self.equations])
        gains = np.minimum.accumulate(bits)[:-1] - bits[1:]
        return int(gains.argmax()) + 1 if len(gains) and gains.max() > 0 else None

    def constant_names(self) -> list[str]:
        """c0, c1, … from left to right, made distinct from the columns' names."""
        names = [f"c{i}" for i in range(len(self.covariance))]
        while set(names) & {*self.names, self.target}:
            names = ["c" + name for name in names]
        return names

    def constants(self) -> dict[str, dict[str, float]]:
        values, errors = free_constants(self.formula()), np.sqrt(np.diag(self.covariance))
        return {
            name: {"value": value, "stderr": float(error)}
            for name, value, error in zip(self.constant_names(), values, errors, strict=True)
        }

    def deviations(self, X: Floats) -> Floats:
        """The standard deviation of a new measurement about the chosen formula's prediction."""
        slopes = constant_slopes(self.formula(), X)
        from_constants = np.einsum("ri,ij,rj->r", slopes, self.covariance, slopes)
        noise = self.noise.at(evaluate(self.formula(), X))
        return np.hypot(np.sqrt(np.maximum(from_constants, 0)), noise)


def scores(equations: tuple[Equation, ...]) -> list[float]:
    logs = [math.log(max(equation.loss, np.finfo(float).tiny)) for equation in equations]
    sizes = [size(equation.formula) for equation in equations]
    return [0.0] + [
        max(0.0, (logs[i - 1] - logs[i]) / (sizes[i] - sizes[i - 1])) for i in range(1, len(sizes))
    ]
