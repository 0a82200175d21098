"""The samples that an equation is fitted to: all that are usable, or a digest of a long series."""

import math
from itertools import pairwise

import numpy as np

from balmer.checks import MAX_MAGNITUDE
from balmer.dynamics.series import FEWEST_SPARE, Series, Trajectory
from balmer.dynamics.tracing.plateaus import without_plateaus

# In all states together. The time that one simulation takes grows with it.
_MOST_VALUES = 4096
_STRETCHES = 4
_GAP, _AROUND = 15, 8  # a gap is this many times the mean of so many steps on each side
# A block with this many values is summed up by a cubic, and any other by its middle sample.
_FEWEST_FITTED = 8


def usable(series: Series, order: int) -> tuple[Trajectory, ...]:
    pieces = [without_plateaus(piece) for each in series.trajectories for piece in _at_gaps(each)]
    trajectories = _long_enough(list(map(_trim, pieces)), order)
    largest = np.max([np.nanmax(np.abs(each.x), axis=0) for each in trajectories], axis=0)
    for state, value in zip(series.states, largest, strict=True):
        if value and not 1 / MAX_MAGNITUDE < value < MAX_MAGNITUDE:
            raise ValueError(f"{state!r} reaches {value:.0e}: give it in a unit nearer its size.")
    most = max(_MOST_VALUES // len(series.states), 512)
    if (total := sum(len(each.t) for each in trajectories)) > most:
        stride = _stride(max(trajectories, key=lambda each: len(each.t)), total / most)
        thinned = [_thin(each, stride) for each in trajectories]
        trajectories = _long_enough(_stretches(thinned, most), order)
    return tuple(trajectories)


def _cut(trajectory: Trajectory, part: slice) -> Trajectory:
    return Trajectory(*(values[part] for values in trajectory))


def _at_gaps(trajectory: Trajectory) -> list[Trajectory]:
    """No one step can bridge an interval that is far longer than all those around it."""
    steps = np.diff(trajectory.t)
    if len(steps) <= 2 * _AROUND:
        return [trajectory]
    t, own = trajectory.t, steps[_AROUND:-_AROUND]
    around = (t[2 * _AROUND + 1 :] - t[: -2 * _AROUND - 1] - own) / (2 * _AROUND)
    gaps = _AROUND + 1 + np.flatnonzero(own > _GAP * around)
    return [_cut(trajectory, slice(*ends)) for ends in pairwise([0, *gaps, None])]


def _trim(trajectory: Trajectory) -> Trajectory:
    """Without the ends at which a state would have to be extrapolated by more than a step."""
    known = ~np.isnan(trajectory.x)
    if len(known) == 0:
        return trajectory
    start, end = (max(rows.argmax(axis=0).max() - 1, 0) for rows in (known, known[::-1]))
    return _cut(trajectory, slice(start, len(known) - end))


def _long_enough(trajectories: list[Trajectory], order: int) -> list[Trajectory]:
    spare = [np.count_nonzero(~np.isnan(each.x), axis=0).min() - order for each in trajectories]
    if sum(max(count, 0) for count in spare) < FEWEST_SPARE:
        raise ValueError(
            f"Too few samples: an equation of order {order} needs at least "
            f"{order + FEWEST_SPARE} values of each state in one trajectory."
        )
    return [each for each, count in zip(trajectories, spare, strict=True) if count > 0]


def _stride(trajectory: Trajectory, wanted: float) -> int:
    """The longest stride at which high differences still show only noise."""
    values = np.column_stack([trajectory.x, trajectory.u])

    def roughness(stride: int) -> np.ndarray:
        differences = np.diff(values[::stride], 6, axis=0)
        return np.sqrt(np.nansum(differences**2, axis=0) / max(len(differences), 1))

    allowed = np.maximum(1.2 * roughness(1), 1e-4 * np.nanstd(values, axis=0))
    stride, longest = 1, min(math.ceil(wanted), len(values) // 32)
    # It grows by small steps, as a jump might land on a period and see a smooth alias.
    while (longer := min(stride * 3 // 2 + 1, longest)) > stride:
        if (roughness(longer) > allowed).any():
            break
        stride = longer
    return stride


def _thin(trajectory: Trajectory, stride: int) -> Trajectory:
    """One sample for each block. Blocks do not overlap, so their errors stay independent."""
    count = len(trajectory.t) // stride
    t, x, u = (values[stride // 2 :: stride][:count].copy() for values in trajectory)
    if stride >= _FEWEST_FITTED and count:
        offsets = trajectory.t[: count * stride].reshape(count, stride) - t[:, None]
        powers = (offsets / np.ptp(offsets, axis=1)[:, None])[:, :, None] ** np.arange(4)
        for state, values in enumerate(trajectory.x.T):
            blocks = values[: count * stride].reshape(count, stride, 1)
            full = np.count_nonzero(~np.isnan(blocks), axis=(1, 2)) >= _FEWEST_FITTED
            known = (powers * ~np.isnan(blocks))[full].transpose(0, 2, 1)
            cubics = np.linalg.solve(known @ powers[full], known @ np.nan_to_num(blocks[full]))
            x[full, state] = cubics[:, 0, 0]
    return Trajectory(t, x, u)


def _stretches(trajectories: list[Trajectory], most: int) -> list[Trajectory]:
    """About `most` samples, in stretches that are spread evenly over the series."""
    total = sum(len(each.t) for each in trajectories)
    if total <= 1.25 * most:
        return trajectories
    length = most // min(max(len(trajectories), _STRETCHES), most // 64)
    pieces = [
        _cut(each, slice(start, start + length))
        for each in trajectories
        for start in range(0, max(len(each.t) - length, 0) + 1, length)
    ]
    count = most * len(pieces) // sum(len(each.t) for each in pieces)
    places = np.unique(np.linspace(0, len(pieces) - 1, count).round().astype(int))
    return [_trim(pieces[place]) for place in places]
