"""A generational run as a result. Its trees stay as they evolved: no refitting, no rounding."""

import math
from collections.abc import Sequence

import numpy as np

from balmer.evolution.generations import Evolution
from balmer.finish.result import Equation, Noise, Result, Verdict
from balmer.finish.sampling import CHECKED_ROWS
from balmer.finish.verdict import judge
from balmer.formula.arrays import Floats, constant_slopes, evaluate
from balmer.formula.tree import Formula, free_constants, size
from balmer.problem.noise import NoiseModel
from balmer.problem.rows import Rows

# Errors under this share of the target are luck in rounding, and earn a tree no further nodes.
_ROUNDING = 1e-15


def as_result(run: Evolution, X: Floats, y: Floats, names: Sequence[str], target: str) -> Result:
    formulas, losses = _rescored(run.front(), X, y)
    if not formulas:
        raise ValueError("No tree was defined on every row. Try other operators, or more trees.")
    sizes = np.array([size(formula) for formula in formulas])
    errors = np.maximum(np.sqrt(losses), _ROUNDING * np.abs(y).max() + np.finfo(float).tiny)
    chosen = int(np.argmin(errors + run.plan.size_penalty * sizes))

    constants = np.array([len(free_constants(formula)) for formula in formulas])
    bits = len(y) * np.log2(errors) + constants * math.log2(len(y)) / 2
    bits += sizes * math.log2(len(run.operators) + len(names) + 1)
    variance = losses[chosen] * len(y) / max(len(y) - constants[chosen], 1)
    rows = np.random.default_rng(0).permutation(len(y))[:CHECKED_ROWS]
    return Result(
        tuple(names),
        target,
        tuple(map(Equation, formulas, losses, (bits - bits.min()).tolist())),
        chosen,
        _covariance(formulas[chosen], X[rows], variance * len(rows) / len(y)),
        Noise("additive", math.sqrt(variance), 0.0),
        *_verdict(formulas[chosen], X, y, rows),
        evaluations=run.history[-1].candidates,
        seed=run.seed,
    )


def _rescored(front: list[Formula], X: Floats, y: Floats) -> tuple[list[Formula], list[float]]:
    """The front by the arithmetic of `predict`, whose last digits a wild tree can magnify."""
    formulas, losses = [], [math.inf]
    for formula in front:
        with np.errstate(all="ignore"):
            loss = float(np.mean((evaluate(formula, X) - y) ** 2))
        if loss < losses[-1]:
            formulas.append(formula)
            losses.append(loss)
    return formulas, losses[1:]


def _covariance(formula: Formula, X: Floats, variance: float) -> Floats:
    """That of least squares. Constants that only matter together come out with huge errors."""
    slopes = np.nan_to_num(constant_slopes(formula, X), posinf=0, neginf=0)
    scales = np.maximum(np.abs(slopes).max(axis=0), 1e-100)
    strengths, directions = np.linalg.eigh((slopes / scales).T @ (slopes / scales))
    root = directions / np.sqrt(np.maximum(strengths, 1e-12 * len(X))) / scales[:, None]
    with np.errstate(over="ignore"):
        return variance * (root @ root.T)


def _verdict(formula: Formula, X: Floats, y: Floats, sample: np.ndarray) -> tuple[Verdict, str]:
    if (y == y[0]).all():
        return "nothing found", "The target is the same in every row."
    return judge(
        formula,
        Rows(X, y, np.ones(len(y))),
        sample,
        NoiseModel("additive"),
        np.ones(len(sample)),
        None,
    )
