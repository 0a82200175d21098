"""Measured trajectories beside their simulations, as the panels that the page and figures draw."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from balmer.dynamics.inputs import between_samples
from balmer.dynamics.series import Trajectory, with_lags
from balmer.dynamics.simulation import Run, simulate
from balmer.dynamics.system import System
from balmer.formula.arrays import Floats

# Caps on the work and on the page's size, for all trajectories together.
_MOST_TRAJECTORIES, _MOST_STATES, _MOST_PAIRS = 6, 12, 3
_MOST_POINTS, _MOST_SOLVER_STEPS, _MOST_MAP_STEPS = 1500, 12_000, 100
_START_ROWS, _START_FITS, _TOLERANCE = 25, 4, 1e-7

Points = tuple[Floats, Floats]


class Panel(NamedTuple):
    across: str
    up: str
    measured: list[Points]  # by trajectory
    simulated: list[Points]
    joined: bool = True  # whether the simulated points lie on a curve


class Courses(NamedTuple):
    in_time: list[Panel]
    in_phase: list[Panel]
    remarks: list[str]


class _Course(NamedTuple):
    t: Floats
    x: Floats


def courses(system: System, trajectories: Sequence[Trajectory]) -> Courses:
    shown = trajectories[:: math.ceil(len(trajectories) / _MOST_TRAJECTORIES)]
    remarks = [f"Showing {len(shown)} of {len(trajectories)} trajectories."]
    remarks *= len(shown) < len(trajectories)
    measured, simulated = [], []
    for whole in shown:
        t, run = (_follow_ode if system.kind == "ode" else _follow_map)(system, whole, len(shown))
        simulated.append(_Course(t[: len(run.x)], run.x))
        # Where only the cap on work ended the simulation, the later data would hide it.
        end = whole.t[-1] if run.failure and system.kind == "ode" else t[len(run.x) - 1]
        rows = int(np.searchsorted(whole.t, end, side="right"))
        remarks += [run.failure] * bool(run.failure)
        remarks += ["Only the start of a long trajectory is shown."] * (rows < len(whole.t))
        kept = slice(0, rows, math.ceil(rows * len(shown) / _MOST_POINTS))
        measured.append(_Course(whole.t[kept], whole.x[kept]))

    def panel(across: str, up: str, points: Callable[[_Course], Points]) -> Panel:
        both = [list(map(points, each)) for each in (measured, simulated)]
        return Panel(across, up, both[0], both[1])

    time, states = system.names[-1] if system.kind == "ode" else "step", system.states
    in_time = [
        panel(time, name, partial(_pair, 0, 1 + k)) for k, name in enumerate(states[:_MOST_STATES])
    ]
    in_phase = [
        panel(states[i], states[j], partial(_pair, 1 + i, 1 + j))
        for i, j in islice(combinations(range(len(states)), 2), _MOST_PAIRS)
    ]
    if not in_phase and system.kind == "ode":
        in_phase = [panel(states[0], f"{states[0]}′, by differences", _against_slope)]
    in_phase = in_phase or [panel(states[0], f"next {states[0]}", _against_next)]
    in_phase = [each._replace(joined=system.kind == "ode") for each in in_phase]
    return Courses(in_time, in_phase, list(dict.fromkeys(remarks)))


def _pair(across: int, up: int, course: _Course) -> Points:
    columns = [course.t, *course.x.T]
    return columns[across], columns[up]


def _against_slope(course: _Course) -> Points:
    t, x = course.t, course.x[:, 0]
    return x, np.gradient(x, t) if len(t) > 1 else x * np.nan


def _against_next(course: _Course) -> Points:
    return course.x[:-1, 0], np.where(np.diff(course.t) == 1, course.x[1:, 0], np.nan)


def _follow_map(system: System, whole: Trajectory, _: int) -> tuple[Floats, Run]:
    starts = with_lags(whole, system.order)[:, : system.width]
    row = int(np.isfinite(starts).all(axis=1).argmax())
    first = whole.t[row] - system.order + 1
    t = np.arange(first, min(whole.t[-1] + 1, first + _MOST_MAP_STEPS))
    u = whole.u[np.searchsorted(whole.t, t, side="right") - 1]
    return t, simulate(system, starts[row].reshape(system.order, -1)[::-1], t, u)


def _follow_ode(system: System, whole: Trajectory, count: int) -> tuple[Floats, Run]:
    """At times as dense as the samples are, so that a fast opening is drawn finely too."""
    if len(whole.t) < 2 or np.isnan(whole.x).all(axis=0).any():
        return whole.t, Run(whole.x[:1] * np.nan, "A trajectory has too few values to simulate.")
    rows = np.arange(len(whole.t))
    points = _MOST_POINTS // count
    # A long series is drawn at its own resolution for as far as the work allows.
    places = np.linspace(0, rows[-1], max(points, min(len(rows), 20 * points)))
    t = np.unique(np.interp(places, rows, whole.t))
    u = between_samples(whole.t, whole.u)(t) if whole.u.size else np.zeros((len(t), 0))
    effort = {"tolerance": _TOLERANCE, "most_steps": _MOST_SOLVER_STEPS / count}
    run = simulate(system, _start(system, whole, effort["most_steps"] / 20), t, u, **effort)
    step = math.ceil(len(run.x) / points)
    kept = np.unique([*range(0, len(run.x), step), len(run.x) - 1])
    return t[kept], run._replace(x=run.x[kept])


def _start(system: System, whole: Trajectory, most_steps: float) -> Floats:
    """The start that best follows the first samples, which are noisy and show no derivative."""
    from scipy.optimize import least_squares

    guess = np.zeros((system.order, len(system.states)))
    for state, values in enumerate(whole.x.T):
        seen = np.flatnonzero(np.isfinite(values))[: 3 * system.order - 2]
        curve = np.polynomial.Polynomial.fit(
            whole.t[seen], values[seen], min(system.order, len(seen) - 1), _span(whole.t[seen])
        )
        guess[:, state] = [curve.deriv(k)(whole.t[0]) for k in range(system.order)]
    t, x, u = (values[: _START_ROWS * system.order] for values in whole)
    spreads = np.nanstd(whole.x, axis=0)
    spreads[spreads == 0] = 1
    units = spreads / (t[-1] - t[0]) ** np.arange(system.order)[:, None]

    def misses(shift: Floats) -> Floats:
        start = guess + units * shift.reshape(guess.shape)
        reached = simulate(system, start, t, u, tolerance=_TOLERANCE, most_steps=most_steps).x
        errors = np.ones(x.shape)
        errors[: len(reached)] = np.nan_to_num((reached - x[: len(reached)]) / spreads)
        return errors.clip(-1e3, 1e3).ravel()

    # The solver's differences are relative, so the shift is counted from 1.
    fit = least_squares(
        lambda ones: misses(ones - 1), np.ones(guess.size), diff_step=1e-4, max_nfev=_START_FITS
    )
    return guess + units * (fit.x - 1).reshape(guess.shape)


def _span(t: Floats) -> list[float]:
    return [t[0], t[-1] if len(t) > 1 else t[0] + 1]
