"""The compiled fitter alone, from given starting values."""

import math

import numpy as np

from balmer.formula.arrays import Floats
from balmer.formula.tree import (
    Formula,
    free_constants,
    with_constants,
)
from balmer.knowledge.curves.trials import REACH
from balmer.numeric.curves import Curve
from balmer.numeric.fitter import Effort
from balmer.numeric.rows import matrix_of
from balmer.numeric.windows import Windows


def fit_constants(formula: Formula, X: Floats, y: Floats, steps: int = 2000) -> Formula:
    """Least squares from the formula's own values."""
    curve = Curve(formula, len(y))
    data, cells = matrix_of([*X.T, y, np.ones(len(y))])
    cells[-1, len(y) :] = 0
    curve.load(data, Windows())
    starts = np.array([free_constants(formula)])
    [values], [loss] = curve.fit(starts, Effort(steps, 1e-16, math.inf, 0.0, REACH))
    if loss == math.inf:
        raise ValueError("The formula is undefined on some rows at its starting values.")
    return with_constants(formula, values)
