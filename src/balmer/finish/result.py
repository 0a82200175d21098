"""What a search returns. It holds no data rows, and using it compiles nothing."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np

from balmer.formula.arrays import Floats, constant_slopes, evaluate
from balmer.formula.custom import expand
from balmer.formula.text import to_text
from balmer.formula.tree import (
    HIDDEN,
    Formula,
    PerGroup,
    Variable,
    fitted,
    per_group,
    rewrite,
    size,
)

Verdict = Literal["exact", "within noise", "approximate", "nothing found"]


@dataclass(frozen=True)
class Equation:
    formula: Formula
    loss: float  # the mean under the user's weights: squared error, or `Result.loss`
    bits: float  # the description length, less that of the shortest on the front


@dataclass(frozen=True)
class Noise:
    """A typical error is `absolute + relative * |value|`, times a count's or a coin's own."""

    model: str
    absolute: float
    relative: float

    def at(self, values: Floats) -> Floats:
        error = self.absolute + self.relative * np.abs(values)
        if self.model in ("poisson", "logistic"):
            return error * np.sqrt(np.abs(values * (1 - values * (self.model == "logistic"))))
        return error


@dataclass(frozen=True)
class Groups:
    """The last of a result's names is then the column of each row's place among these labels."""

    labels: tuple[str, ...]
    covariances: Floats  # by group: of the chosen formula's shared constants, then of its own


@dataclass(frozen=True)
class Result:
    names: tuple[str, ...]
    target: str
    equations: tuple[Equation, ...]  # simplest first
    chosen: int
    covariance: Floats  # of the chosen formula's shared constants
    noise: Noise
    verdict: Verdict
    explanation: str
    evaluations: int = 0
    seed: int = 0
    loss: str = ""  # the name of the user's own, unless it is the squared error
    groups: Groups | None = None
    units: tuple[str, ...] = ()  # of the chosen formula's constants, shared ones first
    undetermined: tuple[int, ...] = ()  # places in `constants()`, whose errors are infinite

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.names[:-1] if self.groups else self.names

    @property
    def measure(self) -> str:
        return f"{self.loss} loss" if self.loss else "RMS error"

    def error(self, index: int) -> float:
        """An equation's misfit as people read it: the `measure`."""
        loss = self.equations[index].loss
        return loss if self.loss else math.sqrt(loss)

    def formula(self, index: int | None = None) -> Formula:
        count = len(self.equations)
        if index is not None and not -count <= index < count:
            raise ValueError(f"There is no equation {index}: choose from 0 to {count - 1}.")
        return self.equations[self.chosen if index is None else index].formula

    def text(self, index: int | None = None) -> str:
        return to_text(self.formula(index), self.names)

    def written_out(self, index: int | None = None) -> tuple[Formula, tuple[str, ...]]:
        """A formula and its names for other notations, which know no groups or custom operators.

        A constant that differs between groups becomes one more input.
        """
        formula = expand(self.formula(index))
        own = [leaf.name for leaf in per_group(formula)]

        def change(node: Formula) -> Formula:
            if isinstance(node, PerGroup):
                return Variable(len(self.inputs) + own.index(node.name))
            return node

        return rewrite(formula, change), (*self.inputs, *own)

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
        """The user's names for the shared constants, and c0, c1, … for the others."""
        formula = self.formula()
        given = ["" if leaf.name.startswith(HIDDEN) else leaf.name for leaf in fitted(formula)]
        taken = {*self.names, self.target, *given, *(leaf.name for leaf in per_group(formula))}
        spare = [f"c{i}" for i in range(given.count(""))]
        while taken.intersection(spare):
            spare = ["c" + name for name in spare]
        return [name or spare.pop(0) for name in given]

    def constants(self) -> dict[str, dict[str, Any]]:
        """By name: the `value`, the `stderr` and, if units were given, the `unit`."""
        formula, errors = self.formula(), np.sqrt(np.diag(self.covariance))
        shared = zip(self.constant_names(), fitted(formula), errors, strict=True)
        rows = [(name, leaf.value, error, k) for k, (name, leaf, error) in enumerate(shared)]
        for k, leaf in enumerate(per_group(formula), len(errors)):
            assert self.groups
            spreads = np.sqrt(self.groups.covariances[:, k, k])
            for label, value, error in zip(self.groups.labels, leaf.values, spreads, strict=True):
                rows.append((f"{leaf.name}[{label}]", value, error, k))
        undetermined = set(self.undetermined)
        return {
            name: {"value": value, "stderr": math.inf if place in undetermined else float(error)}
            | ({"unit": self.units[k]} if self.units else {})
            for place, (name, value, error, k) in enumerate(rows)
        }

    def leaving_open(self, places: tuple[int, ...]) -> "Result":
        if not places:
            return self
        names = np.take(list(self.constants()), places).tolist()
        listed = ", ".join(names[:6]) + (f" and {len(names) - 6} more" if names[6:] else "")
        explanation = f"{self.explanation} The data do not determine {listed}."
        return replace(self, undetermined=places, explanation=explanation)

    @np.errstate(all="ignore")
    def deviations(self, X: Floats) -> Floats:
        """The standard deviation of a new measurement about the chosen formula's prediction."""
        slopes = constant_slopes(self.formula(), X)
        covariance = (
            self.groups.covariances[X[:, -1].astype(int)] if self.groups else self.covariance
        )
        from_constants = np.einsum("...i,...ij,...j->...", slopes, covariance, slopes)
        noise = self.noise.at(evaluate(self.formula(), X))
        return np.hypot(np.sqrt(np.maximum(from_constants, 0)), noise)


def weakest(verdicts: list[Verdict]) -> Verdict:
    return max(verdicts, key=get_args(Verdict).index)


def scores(equations: tuple[Equation, ...]) -> list[float]:
    logs = [math.log(max(equation.loss, np.finfo(float).tiny)) for equation in equations]
    sizes = [size(equation.formula) for equation in equations]
    return [0.0] + [
        max(0.0, (logs[i - 1] - logs[i]) / (sizes[i] - sizes[i - 1])) for i in range(1, len(sizes))
    ]
