"""Single wrong values, which would otherwise pass for sharp turns of the path."""

from typing import Any

import numpy as np
from scipy.ndimage import median_filter

from balmer.dynamics.series import Trajectory
from balmer.dynamics.tracing.banded import differences
from balmer.formula.arrays import Floats

_ORDER, _NEIGHBOURS = 4, 31
# A spike stands this many times further from its neighbours' curve than those around it do,
_TALL = 12.0
# and without it no more than this share of the roughness at its place is left.
_LEFT = 0.03


def without_spikes(trajectory: Trajectory) -> Trajectory:
    """Spikes become missing values."""
    x = trajectory.x.copy()
    for values in x.T:
        known = np.flatnonzero(~np.isnan(values))
        if len(known) >= _NEIGHBOURS:
            t = trajectory.t[known] - trajectory.t[0]
            values[known[_spikes(t * len(t) / t[-1], values[known])]] = np.nan
    return trajectory._replace(x=x)


def _spikes(t: Floats, values: Floats) -> Any:
    matrix = differences(t, _ORDER)
    rough, touched = matrix @ values, (matrix != 0).T
    heights = (matrix.T @ rough) ** 2 / (matrix**2).sum(axis=0)
    explains = heights > (1 - _LEFT) * (touched @ rough**2)
    # Noise that grows with the value makes every peak tall.
    sizes = np.maximum(median_filter(values**2, 3), 1e-6 * values.var() + 1e-300)
    is_tall = _stands_out(heights, 1e-12 * values.var()) & _stands_out(heights / sizes, 0)
    return is_tall & explains & (touched.sum(axis=1) > _ORDER)


def _stands_out(heights: Floats, least: float) -> Any:
    return heights > _TALL**2 * np.maximum(median_filter(heights, _NEIGHBOURS), least)
