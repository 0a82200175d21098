"""Checks on arguments, with messages that name the argument."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from balmer.formula.arrays import Floats


def check_positive(name: str, value: float) -> None:
    if not isinstance(value, Real) or not 0 < value < np.inf:
        raise ValueError(f"{name} must be a positive number, not {value!r}")


def as_probabilities(name: str, values: ArrayLike) -> Floats:
    array = np.asarray(values, dtype=float)
    if not np.all((array >= 0) & (array <= 1)):
        raise ValueError(f"{name} must lie between 0 and 1, not {values!r}")
    return array


def as_distribution(name: str, values: ArrayLike) -> Floats:
    """Return the values rescaled to sum to 1, which they must already do but for rounding."""
    array = np.asarray(values, dtype=float)
    if not np.all(array >= 0):
        raise ValueError(f"{name} must not be negative or NaN")
    if abs(array.sum() - 1) > 1e-6:
        raise ValueError(f"{name} must sum to 1, not {array.sum():.7g}")
    return array / array.sum()
