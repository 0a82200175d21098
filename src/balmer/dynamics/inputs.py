"""An input's values between its samples."""

from collections.abc import Callable
from typing import Any

import numpy as np

from balmer.formula.arrays import Floats


def are_switched(u: Floats) -> Any:
    """By input: whether it mostly stays as it is, or has two levels. A spline would ring there."""
    is_steady = 2 * np.count_nonzero(np.diff(u, axis=0), axis=0) <= len(u) - 1
    return is_steady | ((u == u.min(axis=0)) | (u == u.max(axis=0))).all(axis=0) & (len(u) > 2)


def between_samples(t: Floats, u: Floats) -> Callable[[Any], Floats]:
    """A switched input holds its value until the next sample, and any other follows a cubic."""
    from scipy.interpolate import CubicSpline

    curve, switched = CubicSpline(t, u), are_switched(u)

    def values(times: Any) -> Floats:
        latest = np.maximum(np.searchsorted(t, times, side="right") - 1, 0)
        return np.where(switched, u[latest], curve(times))

    return values if switched.any() else curve
