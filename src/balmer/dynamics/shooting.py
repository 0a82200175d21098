"""Fit a system's own simulation to the samples: multiple shooting, with a shot from every sample.

The gaps between shots are linear in the measurement errors, so they have a banded covariance.
Whitening them gives the likelihood of whole trajectories with unknown starts, and stays well
conditioned under chaos. A state may also drift from its equation at random, if that is likelier.
A system that is still wrong thus keeps near the data.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from balmer.dynamics.banded import Whitener
from balmer.dynamics.collocation import Steps
from balmer.dynamics.course import Course
from balmer.dynamics.levels import likeliest_levels
from balmer.dynamics.view import PRECISE, View, least_squares, misfit
from balmer.finish.verdict import _has_pattern
from balmer.formula.arrays import Floats, evaluate
from balmer.formula.tree import Formula, free_constants, with_constants

_MOST_STEPS = 10
# What was not measured is held to its last value, with this many times the error of what was.
_UNMEASURED = 300.0
# The drift in one step, over the noise. Any but the first has a price, in nats.
_DRIFTS = (0.0, 0.02, 0.06, 0.2, 0.6, 2.0, 20.0)
_DRIFT_PRICE = 4.0


class Errors(NamedTuple):
    scales: Floats  # by state
    levels: Floats  # samples by states: multiples of the scale
    drifts: tuple[int, ...]  # by state: a place in `_DRIFTS`


def _forgiven(gaps: Floats, spreads: Floats) -> Floats:
    """On precise data a few steps hold most of the integrators' error, and must not decide."""
    sizes, most = np.abs(gaps), PRECISE * spreads
    return np.minimum(sizes / 2, most) * (np.median(sizes, axis=0) < most)


class _Likelihood:
    """Of the samples, near one path, after the best linear step in the constants."""

    def __init__(self, steps: Steps, samples: Floats, slopes: Floats, errors: Errors) -> None:
        course = steps.course
        self.steps, self.errors = steps, errors
        states, firsts = len(errors.scales), course.firsts
        offsets = np.full(samples.shape, np.nan)
        offsets[:, :states] = course.measured - samples[:, :states]
        unmeasured, offsets = np.isnan(offsets), np.nan_to_num(offsets)
        self.seen, self.unmeasured = samples + offsets, unmeasured
        gaps = self.seen[firsts + 1] - steps.ends
        gaps -= np.einsum("iab,ib->ia", steps.carry, offsets[firsts])

        step = np.median(course.steps)
        self.scales = np.maximum(errors.scales, steps.finest)
        scales = np.hstack([errors.levels * self.scales / step**k for k in range(course.order)])
        ratios = np.take(_DRIFTS, errors.drifts)
        noise = scales / np.tile(np.hypot(1, ratios), course.order)
        drift = steps.truncation**2
        drift[:, :states] += _forgiven(gaps[:, :states], course.spreads) ** 2
        drift[:, -states:] += (ratios * noise[firsts, -states:]) ** 2 * course.steps[:, None] / step
        loose = scales**2
        loose[firsts] += drift
        loose[firsts + 1] += drift
        self.variances = np.where(unmeasured, _UNMEASURED**2 * loose, noise**2)
        self.whiten = Whitener(self._bands(), drift.ravel())

        whitened = self.whiten(np.column_stack([gaps.ravel(), slopes]))
        self.gaps, self.slopes = whitened[:, 0], whitened[:, 1:]
        self.step, self.root = least_squares(self.slopes, self.gaps, 1e-20)
        self.residuals = self.gaps - self.slopes @ self.step

        def by_state(values: Floats) -> Floats:
            return values.reshape(-1, states).sum(axis=0)

        # Each trajectory's start is unknown, which takes `order` observations of each state.
        self.counts = by_state(~unmeasured) - course.order * len(course.trajectories)
        logs = by_state(np.log(self.whiten.scales))
        logs -= by_state(unmeasured * np.log(self.variances)) / 2
        self.units = np.exp(logs / self.counts) / course.spreads
        self.sizes = np.sqrt(by_state(self.residuals**2) / self.counts).clip(1e-6)
        self.misfit = self._misfit(self.sizes)
        self.misfit_before = self._misfit(np.sqrt(by_state(self.gaps**2) / self.counts))

    def _misfit(self, sizes: Floats) -> float:
        drifting = np.count_nonzero(self.errors.drifts)
        misfits = map(misfit, self.units * sizes, self.counts, self.steps.course.noisy)
        return sum(misfits) + _DRIFT_PRICE * drifting

    def _bands(self) -> Floats:
        carry, firsts = self.steps.carry, self.steps.course.firsts
        size = carry.shape[1]
        carried = carry * self.variances[firsts, None, :]
        # Each interval's columns of the covariance, from its own block down.
        columns = np.zeros((len(carry), 3 * size, size))
        columns[:, :size] = carried @ carry.transpose(0, 2, 1)
        columns[:, :size] += np.eye(size) * self.variances[firsts + 1, None, :]
        columns[:-1, size : 2 * size] = -carried[1:] * (np.diff(firsts) == 1)[:, None, None]
        within = np.arange(size)
        bands = columns[:, np.arange(2 * size)[:, None] + within, within]
        return bands.transpose(1, 0, 2).reshape(2 * size, -1)

    def likeliest_samples(self, residuals: Floats) -> Floats:
        carry, firsts = self.steps.carry, self.steps.course.firsts
        pulls = self.whiten.pulls(residuals).reshape(len(firsts), -1)
        forces = np.zeros(self.seen.shape)
        forces[firsts + 1] = pulls
        forces[firsts] -= np.einsum("iab,ia->ib", carry, pulls)
        return self.seen - self.variances * forces


@dataclass(frozen=True)
class Orbit:
    """A system, fitted together with its path."""

    formulas: tuple[Formula, ...]
    samples: Floats
    likelihood: _Likelihood
    misfit: float

    def drifts(self, state: int) -> bool:
        return self.likelihood.errors.drifts[state] > 0

    def error(self, state: int) -> float:
        """In predicting one sample, as a share of the state's spread."""
        return float(self.likelihood.units[state] * self.likelihood.sizes[state])

    def finest(self, state: int) -> float:
        """The part of that error which is the simulation's own."""
        steps = self.likelihood.steps
        return float(steps.finest[state] / steps.course.spreads[state])

    def strays(self, state: int) -> bool:
        """Whether the state drifts from its equation, or its errors show a pattern."""
        errors, known = self._innovations(state)
        times = np.flatnonzero(known).astype(float)
        return self.drifts(state) or _has_pattern(
            errors[known], self.samples[known], times, [state]
        )

    def levels(self) -> Floats:
        """The likeliest sizes of the noise, as `Errors` holds them."""
        levels, owners = self.likelihood.errors.levels.copy(), self.likelihood.steps.course.owners
        for state, column in enumerate(levels.T):
            errors, known = self._innovations(state)
            values, noisy = self.samples[:, state], self.error(state) > PRECISE
            column[:] = likeliest_levels(errors * column, known, values, owners) if noisy else 1
        return levels

    def _innovations(self, state: int) -> tuple[Floats, Any]:
        """By sample: its whitened error, and whether it has one."""
        likelihood, lasts = self.likelihood, self.likelihood.steps.course.firsts + 1
        errors, known = np.zeros(len(self.samples)), np.zeros(len(self.samples), dtype=bool)
        errors[lasts] = likelihood.residuals.reshape(len(lasts), -1)[:, state]
        known[lasts] = ~likelihood.unmeasured[lasts, state]
        return errors, known

    def view(self, state: int) -> View:
        """How the simulation answers a change of one equation, once the others have adapted."""
        likelihood, steps = self.likelihood, self.likelihood.steps
        owners = [k for k, formula in enumerate(self.formulas) for _ in free_constants(formula)]
        weights = np.resize(1 / likelihood.sizes, len(likelihood.gaps))
        others = np.linalg.qr(weights[:, None] * likelihood.slopes[:, np.not_equal(owners, state)])[
            0
        ]

        def unexplained(whitened: Floats) -> Floats:
            whitened = (weights * whitened.T).T
            return whitened - others @ (others.T @ whitened)

        def respond(values: Floats) -> Floats:
            return unexplained(likelihood.whiten(steps.effect(state, values)))

        values = evaluate(self.formulas[state], steps.points)
        target = unexplained(likelihood.gaps) + respond(values)
        count = int(likelihood.counts.sum())
        return View(
            steps.points, target, respond, count, self.error(state), steps.course.noisy[state]
        )

    def advance(self, share: float) -> tuple[tuple[Formula, ...], Floats, Floats]:
        """The formulas, samples and nodes after this share of a Gauss-Newton step."""
        likelihood, steps = self.likelihood, self.likelihood.steps
        counts = [slopes.shape[1] for slopes in steps.constant_slopes]
        moves = np.split(likelihood.step, np.cumsum(counts)[:-1])
        changes = np.column_stack(list(map(np.matmul, steps.constant_slopes, moves)))
        samples = likelihood.likeliest_samples(likelihood.residuals)
        nodes = steps.nodes_after(samples, changes)
        return (
            tuple(
                with_constants(formula, free_constants(formula) + share * move)
                for formula, move in zip(self.formulas, moves, strict=True)
            ),
            self.samples + share * (samples - self.samples),
            steps.nodes + share * (nodes - steps.nodes),
        )


@np.errstate(all="ignore")
def shoot(
    course: Course, formulas: Sequence[Formula], near: Orbit | None, changed: Sequence[int]
) -> Orbit | None:
    """The best constants and path, from those of `near` or from the smoothed course.

    Whether a state drifts is decided anew for those that are `changed`. With the formulas of `near`
    itself, so is how the noise varies.
    """
    guess = tuple(formulas), course.samples, course.nodes
    errors = Errors(
        course.noise, np.ones(course.measured.shape), (len(_DRIFTS) // 2,) * len(formulas)
    )
    if near:
        guess = guess[0], near.samples, near.likelihood.steps.nodes
        errors = near.likelihood.errors
        if guess[0] == near.formulas:
            errors = errors._replace(levels=near.levels())
    orbit, share = None, 1.0
    for count in range(_MOST_STEPS):
        try:
            likelihood = _linearise(course, *guess, errors, changed if count in (1, 4) else ())
            reached = likelihood.misfit_before
        except (FloatingPointError, np.linalg.LinAlgError):
            reached = math.inf
        if orbit is None and reached == math.inf:
            return None
        if orbit and not reached < orbit.likelihood.misfit_before + likelihood.counts.sum() / 10:
            share /= 4
            if share < 0.05:
                break
        else:
            # The path obeys the equations only once the linear prediction comes true.
            surprise = abs(reached - orbit.likelihood.misfit) if orbit else math.inf
            settled = surprise < 0.3 and likelihood.errors.drifts == errors.drifts
            orbit = Orbit(guess[0], guess[1], likelihood, reached + (0 if settled else surprise))
            if settled:
                break
            errors = likelihood.errors._replace(scales=likelihood.scales * likelihood.sizes)
            share = min(2 * share, 1.0)
        assert orbit is not None
        guess = orbit.advance(share)
    return orbit if orbit and orbit.misfit < math.inf else None


def _linearise(
    course: Course,
    formulas: Sequence[Formula],
    samples: Floats,
    nodes: Floats,
    errors: Errors,
    doubted: Sequence[int],
) -> _Likelihood:
    steps = Steps(course, formulas, samples, nodes)
    slopes = np.hstack([steps.effect(*each) for each in enumerate(steps.constant_slopes)])
    best = _Likelihood(steps, samples, slopes, errors)
    if doubted and any(errors.drifts):
        steady = _Likelihood(steps, samples, slopes, errors._replace(drifts=(0,) * len(formulas)))
        best = min(best, steady, key=attrgetter("misfit"))
    for state in doubted:
        drifts = best.errors.drifts
        for drift in set(range(len(_DRIFTS))) - {drifts[state]}:
            trial = errors._replace(drifts=(*drifts[:state], drift, *drifts[state + 1 :]))
            best = min(best, _Likelihood(steps, samples, slopes, trial), key=attrgetter("misfit"))
    return best
