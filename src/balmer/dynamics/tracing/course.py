"""The course that the states took: a smooth curve through the samples, seen at quadrature nodes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.interpolate import make_interp_spline

from balmer.dynamics.inputs import are_switched
from balmer.dynamics.series import Trajectory
from balmer.dynamics.tracing.smoothing import smooth
from balmer.dynamics.tracing.spikes import without_spikes
from balmer.formula.arrays import Floats

# In shares of a state's spread. Smaller errors than the first are an integrator's or the formula's
# own, and no state is taken to be known better than the second.
PRECISE, FINEST = 1e-4, 1e-11

STAGES = 4
_ROOTS, _WEIGHTS = np.polynomial.legendre.leggauss(STAGES)
# Gauss's rule on an interval of length 1.
NODES, WEIGHTS = (_ROOTS + 1) / 2, _WEIGHTS / 2

_DEGREE = 7


@dataclass(frozen=True)
class Course:
    """All trajectories, end to end. An interval joins two samples of one trajectory."""

    order: int
    trajectories: tuple[Trajectory, ...]
    measured: Floats  # samples by states
    samples: Floats  # samples by states and their lower derivatives, smoothed
    owners: Any  # by sample: its trajectory
    firsts: Any  # by interval: its first sample
    steps: Floats  # by interval
    nodes: Floats  # intervals by stages by all that a right-hand side may use
    slopes: Floats  # intervals by stages by states: the derivative that is to be explained
    doubts: Floats  # intervals by states: the error that interpolation leaves in `slopes`
    input_doubts: Floats  # intervals by inputs: the same for their values at the nodes
    noise: Floats  # by state
    spreads: Floats  # by state
    spikes: Any  # by state: how many values were left out as plainly wrong

    @cached_property
    def known(self) -> Any:
        """In the shape of `samples`: whether each was measured."""
        hidden = self.samples.shape[1] - self.measured.shape[1]
        return np.pad(~np.isnan(self.measured), ((0, 0), (0, hidden)))

    @cached_property
    def typical_step(self) -> float:
        return float(np.median(self.steps))

    @property
    def noisy(self) -> Any:
        """By state."""
        return self.noise > 0.1 * PRECISE * self.spreads

    @cached_property
    def most_noise(self) -> Floats:
        """By state. Only samples that plainly lie on a smooth curve put a limit on it."""
        sizes = np.sqrt(np.mean(self.slopes**2, axis=(0, 1)))
        is_smooth = ~self.noisy & (np.median(self.doubts, axis=0) < PRECISE * sizes)
        return np.where(is_smooth, 30 * self.noise + PRECISE**2 * self.spreads, np.inf)

    @cached_property
    def tied(self) -> list[int]:
        """The states that share in a total that, within their noise, never changes."""
        states = np.flatnonzero(self.noise < 0.05 * self.spreads)
        values = self.samples[:, states] - self.samples[:, states].mean(axis=0)
        moving = np.flatnonzero(values.std(axis=0) > 0.5 * self.spreads[states])
        states, values = states[moving], values[:, moving]
        if not 1 < len(states) < len(values) / 3:
            return []
        errors = np.maximum(self.noise, PRECISE**2 * self.spreads)[states]
        _, sizes, totals = np.linalg.svd(values / errors, full_matrices=False)
        shares = np.abs(totals[sizes < np.sqrt(len(values))]) * self.spreads[states] / errors
        return states[(shares > 0.01 * shares.max(axis=1, keepdims=True)).any(axis=0)].tolist()

    @property
    def points(self) -> Floats:
        return self.nodes.reshape(-1, self.nodes.shape[2])


def node_times(t: Floats) -> Floats:
    """Intervals by stages."""
    return t[:-1, None] + np.diff(t)[:, None] * NODES


def trace(given: tuple[Trajectory, ...], order: int) -> Course:
    trajectories = tuple(map(without_spikes, given))
    measured = np.concatenate([each.x for each in trajectories])
    spikes = np.isnan(measured) & ~np.isnan(np.concatenate([each.x for each in given]))
    spreads = np.nanstd(measured, axis=0)
    spreads = np.where(spreads > 0, spreads, np.maximum(np.nanmax(np.abs(measured), axis=0), 1))
    curves, noise = zip(
        *(_curves(trajectories, state, order) for state in range(len(spreads))), strict=True
    )
    pieces = [
        _sample(each, [by_state[index] for by_state in curves], order)
        for index, each in enumerate(trajectories)
    ]
    samples, nodes, slopes, doubts, input_doubts = map(np.concatenate, zip(*pieces, strict=True))
    owners = np.repeat(np.arange(len(trajectories)), [len(each.t) for each in trajectories])
    return Course(
        order,
        trajectories,
        measured,
        samples,
        owners,
        firsts=np.flatnonzero(np.diff(owners) == 0),
        steps=np.concatenate([np.diff(each.t) for each in trajectories]),
        nodes=nodes,
        slopes=slopes,
        doubts=doubts,
        input_doubts=input_doubts,
        noise=np.maximum(noise, FINEST * spreads),
        spreads=spreads,
        spikes=spikes.sum(axis=0),
    )


def _curves(
    trajectories: tuple[Trajectory, ...], state: int, order: int
) -> tuple[list[tuple[Any, Any]], float]:
    """For each trajectory a spline and a coarser one to check it by; and the state's noise."""
    known = [~np.isnan(each.x[:, state]) for each in trajectories]
    times = [each.t[at] - each.t[0] for each, at in zip(trajectories, known, strict=True)]
    measured = [each.x[at, state] for each, at in zip(trajectories, known, strict=True)]
    values, noise = smooth(times, measured, order + 3)
    return [
        (_spline(t, x, _DEGREE + order - 1, 0), _spline(t, x, _DEGREE + order - 1, 2))
        for t, x in zip(times, values, strict=True)
    ], noise


def _spline(t: Floats, values: Floats, degree: int, lower: int) -> Any:
    return make_interp_spline(t, values, max(min(degree | 1, len(t) - 1) - lower, 1))


def _sample(
    trajectory: Trajectory, curves: list[tuple[Any, Any]], order: int
) -> tuple[Floats, ...]:
    t = trajectory.t - trajectory.t[0]
    between = node_times(t)

    def derivatives(times: Floats, orders: Any, which: int = 0) -> Floats:
        return np.stack([pair[which](times, k) for k in orders for pair in curves], axis=-1)

    inputs, input_doubts = _inputs(t, trajectory.u)
    nodes = np.dstack([derivatives(between, range(order)), inputs, between + trajectory.t[0]])
    slopes = derivatives(between, [order])
    doubts = np.abs(slopes - derivatives(between, [order], which=1)).mean(axis=1)
    return derivatives(t, range(order)), nodes, slopes, doubts, input_doubts


def _inputs(t: Floats, u: Floats) -> tuple[Floats, Floats]:
    """Values at the nodes, and their errors. A switch may have come at any time in its interval."""
    between, switched = node_times(t), are_switched(u)
    curved, coarse = (_spline(t, u, _DEGREE, lower)(between) for lower in (0, 2))
    doubts = np.where(
        switched, np.abs(np.diff(u, axis=0)) / 2, np.abs(curved - coarse).mean(axis=1)
    )
    return np.where(switched, u[:-1, None], curved), doubts
