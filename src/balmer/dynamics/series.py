"""Time series as the dynamics take them."""

import numbers
from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from balmer.formula.arrays import Floats
from balmer.knowledge.units import bare_name

_MOST = {"order": 6, "lags": 100}
FEWEST_SPARE = 3  # samples of a state, beyond those that only say where it starts


class Trajectory(NamedTuple):
    t: Floats  # strictly increasing; a map's count its steps, and may skip some
    x: Floats  # times by states; NaN marks a missing value
    u: Floats  # times by inputs, with none missing; a parameter is a constant column


@dataclass(frozen=True)
class Series:
    trajectories: tuple[Trajectory, ...]
    states: tuple[str, ...]
    inputs: tuple[str, ...] = ()
    time: str = "t"

    def ode_names(self, order: int) -> tuple[str, ...]:
        """What a right-hand side may use: x, y, x_t, y_t, …, then the inputs, then time."""
        lower = [self.derivative(state, k) for k in range(order) for state in self.states]
        return (*lower, *self.inputs, self.time)

    def derivative(self, state: str, order: int) -> str:
        return f"{bare_name(state)}_{'t' * order}" if order else state

    def map_names(self, lags: int) -> tuple[str, ...]:
        """What a map may use: x, y, x_lag1, y_lag1, …, then the inputs."""
        earlier = [f"{bare_name(state)}_lag{k}" for k in range(1, lags) for state in self.states]
        return (*self.states, *earlier, *self.inputs)

    def check(self, kind: str, order: int) -> None:
        """Refuse an order, or a number of lags, that these series cannot be searched with."""
        option = "order" if kind == "ode" else "lags"
        if not isinstance(order, numbers.Integral) or not 1 <= order <= _MOST[option]:
            raise ValueError(f"{option} must be from 1 to {_MOST[option]}, not {order!r}.")
        names = self.ode_names(order) if kind == "ode" else self.map_names(order)
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise ValueError(
                f"{twice[0]!r} would name two things, with {option}={order}: rename that column."
            )
        counts = sum(np.isfinite(each.x).sum(axis=0) for each in self.trajectories)
        for state, count in zip(self.states, np.atleast_1d(counts), strict=True):
            if count < order + FEWEST_SPARE:
                least = order + FEWEST_SPARE
                raise ValueError(f"Too few samples: {state!r} has {count}, and needs {least}.")

    @property
    def missing(self) -> int:
        return sum(int(np.isnan(each.x).sum()) for each in self.trajectories)


def checked(given: Trajectory, where: str, rows: Any = None) -> Trajectory:
    """Without the samples that lack a time or an input. Errors number them by `rows`."""
    rows = np.arange(len(given.t)) if rows is None else np.asarray(rows)
    for what, values in zip(("time", "state", "input"), given, strict=True):
        if np.isinf(values).any():
            row = rows[np.argwhere(np.isinf(values))[0, 0]]
            raise ValueError(f"A {what} is infinite in row {row}{where}; NaN marks a missing one.")
    kept = ~(np.isnan(given.t) | np.isnan(given.u).any(axis=1))
    trajectory = Trajectory(*(np.ascontiguousarray(values[kept]) for values in given))
    steps = np.diff(trajectory.t)
    if (steps <= 0).any():
        place = int((steps <= 0).argmax())
        fault = "repeats" if steps[place] == 0 else "runs backwards"
        raise UnorderedTimes(f"Time {fault} in row {rows[kept][place + 1]}{where}.")
    return trajectory


class UnorderedTimes(ValueError):
    """Whoever read the series knows what advice to add."""


def describe_missing(series: Series, given: int) -> list[str]:
    """Notes on what was dropped from the `given` number of samples."""
    dropped = given - sum(len(each.t) for each in series.trajectories)
    counts = (series.missing, "missing value{}"), (dropped, "sample{} with no time or input")
    return [f"Dropped {n:,} {what.format('s' * (n > 1))}." for n, what in counts if n]


def with_lags(trajectory: Trajectory, lags: int) -> Floats:
    """A row for each time, in the order of `Series.map_names`."""
    return np.hstack([*(shifted(trajectory, -lag) for lag in range(lags)), trajectory.u])


def shifted(trajectory: Trajectory, steps: int) -> Floats:
    """The states that many steps later, or NaN where the trajectory has none."""
    t = trajectory.t
    places = np.searchsorted(t, t + steps).clip(max=len(t) - 1)
    return np.where((t[places] == t + steps)[:, None], trajectory.x[places], np.nan)
