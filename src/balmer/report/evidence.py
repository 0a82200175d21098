"""What the rows say about a formula: how it does on held-out ones, and what each input does."""

from typing import NamedTuple

import numpy as np

from balmer.finish.result import Result
from balmer.formula.arrays import Floats, constant_slopes, evaluate
from balmer.formula.tree import Formula, free_constants, with_constants

FOLDS = 5
_FEWEST_ROWS, _ROWS_PER_CONSTANT, _MOST_ROWS = 15, 3, 1000
_MOST_STEPS = 50


class HeldOut(NamedTuple):
    rows: int
    error: float  # the root mean square; not finite if a refit failed
    r_squared: float


def sample(rows: int, most: int) -> np.ndarray:
    """Row numbers in random order, the same on every call."""
    return np.random.default_rng(0).choice(rows, min(rows, most), replace=False)


def held_out(result: Result, X: Floats, y: Floats, sigma: Floats | None) -> HeldOut | None:
    """Cross-validate the chosen formula's constants. Its form was chosen with all rows."""
    formula, rows = result.formula(), sample(len(y), _MOST_ROWS)
    X, y = X[rows], y[rows]
    needed = max(_FEWEST_ROWS, _ROWS_PER_CONSTANT * len(free_constants(formula)))
    if len(y) < needed or not np.ptp(y):
        return None
    scales = result.noise.at(evaluate(formula, X)) if sigma is None else sigma[rows]
    weights = scales.min() / scales if scales.min() > 0 else np.ones(len(y))
    errors = np.empty(len(y))
    for fold in range(FOLDS):
        out = np.arange(len(y)) % FOLDS == fold
        refitted = _refit(formula, X[~out], y[~out], weights[~out])
        errors[out] = y[out] - evaluate(refitted, X[out])
    with np.errstate(all="ignore"):
        share = np.mean((errors / y.std()) ** 2)
    return HeldOut(len(y), float(np.sqrt(share) * y.std()), float(1 - share))


def _refit(formula: Formula, X: Floats, y: Floats, weights: Floats) -> Formula:
    from scipy.optimize import least_squares

    start = np.array(free_constants(formula))
    if not len(start):
        return formula
    # The solver's tolerances expect constants and residuals near 1.
    units, weights = np.where(start == 0, 1, start), weights / (np.abs(weights * y).max() or 1)

    def residuals(values: Floats) -> Floats:
        return weights * (evaluate(with_constants(formula, values * units), X) - y)

    def slopes(values: Floats) -> Floats:
        plain = constant_slopes(with_constants(formula, values * units), X)
        return np.nan_to_num(plain * units * weights[:, None], posinf=0, neginf=0)

    with np.errstate(all="ignore"):
        if not np.isfinite(residuals(start / units)).all():
            return with_constants(formula, start * np.nan)
        fit = least_squares(residuals, start / units, slopes, method="lm", max_nfev=_MOST_STEPS)
    return with_constants(formula, fit.x * units)


def effect(formula: Formula, typical: Floats, column: int, steps: Floats) -> Floats:
    """The formula's values as one input takes the steps, and the others stay typical."""
    points = np.tile(typical, (len(steps), 1))
    points[:, column] = steps
    return evaluate(formula, points)
