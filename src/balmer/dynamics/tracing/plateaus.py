"""Readings that are rounded more coarsely than they change, which would pass for clean stairs."""

import numpy as np

from balmer.dynamics.series import Trajectory

_FINEST_STEP = 1e-3  # as a share of the state's range
_FEWEST_STEPS, _LONGEST_SHARE = 6, 0.15


def without_plateaus(trajectory: Trajectory) -> Trajectory:
    """A run of equal readings is nearest the truth in its middle. The rest become missing."""
    x = trajectory.x.copy()
    for values in x.T:
        known = np.flatnonzero(~np.isnan(values))
        changes = np.diff(values[known])
        steps = changes[changes != 0]
        if not _FEWEST_STEPS <= len(steps) < 0.7 * len(changes):
            continue
        # Noise as large as the steps makes the readings flicker, and then averages out.
        flickers = np.mean(np.sign(steps[1:]) != np.sign(steps[:-1])) > 0.3
        if not flickers and np.abs(steps).min() > _FINEST_STEP * np.ptp(values[known]):
            runs = np.split(known, np.flatnonzero(changes) + 1)
            longest = 1 + int(_LONGEST_SHARE * len(known))
            parts = [part for run in runs for part in np.array_split(run, 1 + len(run) // longest)]
            values[np.setdiff1d(known, [part[len(part) // 2] for part in parts])] = np.nan
    return trajectory._replace(x=x)
