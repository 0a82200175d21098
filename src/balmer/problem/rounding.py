"""The errors that a table has merely from being stored with few digits."""

import math

import numpy as np

from balmer.formula.arrays import Floats, evaluate
from balmer.formula.tree import Formula, columns

# Residuals count as rounding if their root mean square is within this many times the expected.
ROUNDING_TOLERANCE = 1.5

_INSPECTED = 100


@np.errstate(all="ignore")
def rounding_errors(formula: Formula, X: Floats, y: Floats) -> Floats:
    """The typical size of each row's residual if the formula were the law."""
    errors, predicted, moved = _steps(y), evaluate(formula, X), X.copy()
    for column in columns(formula):
        # A difference, unlike a slope, sees the error that remains where the formula is flat.
        step, change = _steps(X[:, column]), np.zeros(len(y))
        for direction in (-1, 1):
            moved[:, column] = X[:, column] + direction * step
            change = np.fmax(change, np.abs(evaluate(formula, moved) - predicted))
        moved[:, column] = X[:, column]
        errors = np.hypot(errors, np.nan_to_num(change, posinf=0))
    return np.maximum(errors / math.sqrt(12), 1e-6 * np.median(errors) + np.finfo(float).tiny)


def _steps(values: Floats) -> Floats:
    """The spacing of the numbers that a column was stored with."""
    inspected = np.abs(values[:_INSPECTED])
    written = [f"{value:.14e}".split("e") for value in inspected[inspected > 0].tolist()]
    digits = np.array([len(mantissa.rstrip("0")) - 1 for mantissa, _ in written], dtype=int)
    # A column of counts or of a few set values is exact, however short its numbers.
    if digits.max(initial=0) < 3 or ((inspected % 1 == 0).all() and digits.max() < 4):
        return np.spacing(np.abs(values))
    with np.errstate(over="ignore"):
        if digits.max() > 9 and (inspected.astype(np.float32) == inspected).all():
            return np.spacing(np.abs(values).astype(np.float32)).astype(float)
    last_place = (np.array([int(power) for _, power in written]) - digits + 1).min()
    first_places = np.floor(np.log10(np.maximum(np.abs(values), np.finfo(float).tiny)))
    return 10.0 ** np.maximum(first_places - digits.max() + 1, last_place)
