"""What the rows say about a formula: how it does on held-out ones, and what each input does."""

from typing import NamedTuple

import numpy as np

from balmer.finish.refinement import refine
from balmer.finish.result import Result
from balmer.formula.arrays import Floats, evaluate
from balmer.formula.tree import (
    Formula,
    columns,
    free_constants,
    per_group,
)
from balmer.problem.noise import NoiseModel
from balmer.problem.rows import Rows

FOLDS = 5
MOST_CURVES = 8
_FEWEST_ROWS, _ROWS_PER_CONSTANT, _MOST_ROWS = 15, 3, 1000
_MOST_STEPS, _MOST_OWN_CONSTANTS = 50, 60


class HeldOut(NamedTuple):
    rows: int
    error: float  # the root mean square; not finite if a refit failed
    r_squared: float


def sample(rows: int, most: int) -> np.ndarray:
    """Row numbers in random order, the same on every call."""
    return np.random.default_rng(0).choice(rows, min(rows, most), replace=False)


def held_out(result: Result, X: Floats, y: Floats, sigma: Floats | None) -> HeldOut | None:
    """Cross-validate the chosen formula's constants. Its form was chosen with all rows.

    The refit is by least squares, so it says nothing about a fit under another loss.
    """
    formula, rows = result.formula(), sample(len(y), _MOST_ROWS)
    if own := len(per_group(formula)):
        # Equally many rows from each of the first groups, in an order that spreads them over folds.
        rows = sample(len(y), len(y))
        rows = rows[np.argsort(X[rows, -1], kind="stable")]
        place = np.arange(len(rows)) - np.searchsorted(X[rows, -1], X[rows, -1])
        groups = min(int(X[:, -1].max()) + 1, _MOST_OWN_CONSTANTS // own)
        rows = rows[(X[rows, -1] < groups) & (place < _MOST_ROWS // max(groups, 1))]
    X, y = X[rows], y[rows]
    sizes = np.bincount(X[:, -1].astype(int)) if own else np.array([len(y)])
    needed = max(
        _FEWEST_ROWS, _ROWS_PER_CONSTANT * (len(free_constants(formula)) + own * len(sizes))
    )
    if result.loss or len(y) < needed or sizes.min() < own + 2 or not np.ptp(y):
        return None
    scales = result.noise.at(evaluate(formula, X)) if sigma is None else sigma[rows]
    weights = scales.min() / scales if scales.min() > 0 else np.ones(len(y))
    errors = np.empty(len(y))
    for fold in range(FOLDS):
        out = np.arange(len(y)) % FOLDS == fold
        kept = Rows(X[~out], y[~out], weights[~out])
        refitted = refine(formula, kept, NoiseModel("additive"), _MOST_STEPS, enough=1e-4)[0]
        errors[out] = y[out] - evaluate(refitted, X[out])
    with np.errstate(all="ignore"):
        share = np.mean((errors / y.std()) ** 2)
    return HeldOut(len(y), float(np.sqrt(share) * y.std()), float(1 - share))


def plain_columns(result: Result, index: int | None) -> list[int]:
    """The inputs that a formula uses, without the column of groups."""
    return [column for column in columns(result.formula(index)) if column < len(result.inputs)]


def typical_rows(result: Result, index: int | None, X: Floats) -> Floats:
    """The inputs' medians: once or, if the formula tells groups apart, for each of the largest."""
    typical = np.median(X, axis=0)[None]
    if not per_group(result.formula(index)):
        return typical
    groups, sizes = np.unique(X[:, -1], return_counts=True)
    largest = np.sort(groups[np.argsort(-sizes, kind="stable")[:MOST_CURVES]])
    return np.column_stack([typical[:, :-1].repeat(len(largest), axis=0), largest])


def effect(formula: Formula, typical: Floats, column: int, steps: Floats) -> Floats:
    """The formula's values as one input takes the steps, and the others stay typical."""
    points = np.tile(typical, (len(steps), 1))
    points[:, column] = steps
    return evaluate(formula, points)
