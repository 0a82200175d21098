"""Fit a system's simulation to the samples: multiple shooting, with a shot from every sample."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np

from balmer.dynamics.fitting.collocation import Collocation, Guess
from balmer.dynamics.fitting.levels import likeliest_levels
from balmer.dynamics.fitting.likelihood import DRIFTS, Likelihood, NoiseLevels
from balmer.dynamics.fitting.unknowns import Unknowns
from balmer.dynamics.fitting.view import View
from balmer.dynamics.tracing.course import PRECISE, Course
from balmer.finish.verdict import has_pattern
from balmer.formula.arrays import Floats, evaluate
from balmer.formula.tree import Formula
from balmer.problem.noise import rms

_MOST_STEPS = 10
_DRIFT_STEPS = (1, 4)  # at which the drifts are chosen anew
_SETTLED = 0.3  # nats


@dataclass(frozen=True)
class Orbit:
    """A system, fitted together with its path."""

    likelihood: Likelihood
    misfit: float

    @property
    def guess(self) -> Guess:
        return self.likelihood.steps.guess

    @property
    def course(self) -> Course:
        return self.likelihood.steps.course

    def error(self, state: int) -> float:
        """In predicting one sample, as a share of the state's spread."""
        return float(self.likelihood.units[state] * self.likelihood.sizes[state])

    def is_exact(self, state: int, tolerance: float) -> bool:
        """Whether that error is within the tolerance or the steps' own, and no step is far off."""
        steps, spread = self.likelihood.steps, self.course.spreads[state]
        is_close = rms(steps.gaps[:, state]) < 10 * PRECISE * spread
        return is_close and self.error(state) < max(tolerance, 3 * steps.finest[state] / spread)

    def drifts(self, state: int) -> bool:
        is_beyond_noise = self.likelihood.scales[state] > self.course.most_noise[state]
        is_chosen = self.likelihood.errors.drifts[state] > 0
        return is_chosen or bool(is_beyond_noise and self.error(state) > PRECISE)

    def strays(self, state: int) -> bool:
        """Whether the state drifts from its equation, or its errors show a pattern."""
        errors, known = self._innovations(state)
        samples, times = self.guess.samples[known], np.flatnonzero(known).astype(float)
        return self.drifts(state) or has_pattern(errors[known], samples, times, [state])

    def levels(self) -> Floats:
        """The likeliest sizes of the noise, as `Errors` holds them."""
        levels, owners = self.likelihood.errors.levels.copy(), self.course.owners
        for state, column in enumerate(levels.T):
            errors, known = self._innovations(state)
            values, noisy = self.guess.samples[:, state], self.error(state) > PRECISE
            column[:] = likeliest_levels(errors * column, known, values, owners) if noisy else 1
        return levels

    def view(self, state: int) -> View:
        """How the simulation answers a change of one equation, once the others have adapted."""
        likelihood, steps, formulas = self.likelihood, self.likelihood.steps, self.guess.formulas
        weights = likelihood.weights
        others = np.delete(likelihood.slopes, steps.unknowns.places[state], axis=1)
        others = np.linalg.qr(weights[:, None] * others)[0]

        def unexplained(whitened: Floats) -> Floats:
            whitened = (weights * whitened.T).T
            return whitened - others @ (others.T @ whitened)

        def respond(values: Floats) -> Floats:
            return unexplained(likelihood.whiten(steps.effect(state, values)))

        target = unexplained(likelihood.gaps) + respond(evaluate(formulas[state], steps.points))
        count, noisy = int(likelihood.counts.sum()), self.course.noisy[state]
        return View(steps.points, target, respond, count, self.error(state), noisy)

    def _innovations(self, state: int) -> tuple[Floats, Any]:
        """By sample: its whitened error, and whether it has one."""
        lasts, count = self.course.firsts + 1, len(self.course.measured)
        errors, known = np.zeros(count), np.zeros(count, dtype=bool)
        errors[lasts] = self.likelihood.residuals.reshape(len(lasts), -1)[:, state]
        known[lasts] = self.course.known[lasts, state]
        return errors, known


def simulated(
    course: Course, formulas: Sequence[Formula], near: Orbit | None, changed: Sequence[int]
) -> Orbit | None:
    """The best constants and path, from the path of `near` or else the smoothed course.

    With the formulas of `near` itself, how the noise varies is decided anew.
    """
    unknowns = Unknowns(formulas)
    guess = Guess(unknowns.formulas(unknowns.values), course.samples, course.nodes)
    errors = NoiseLevels(
        course.noise, np.ones(course.measured.shape), (len(DRIFTS) // 2,) * len(formulas)
    )
    if near:
        guess, errors = near.guess._replace(formulas=guess.formulas), near.likelihood.errors
        if guess.formulas == near.guess.formulas:
            errors = errors._replace(levels=near.levels())
    return shoot(course, guess, errors, changed)


@np.errstate(all="ignore")
def shoot(
    course: Course, guess: Guess, errors: NoiseLevels, changed: Sequence[int]
) -> Orbit | None:
    """Gauss-Newton steps. Whether a state drifts is decided anew for those that are `changed`."""
    if not (last := _linearise(course, guess, errors, ())):
        return None
    share, surprise = 1.0, math.inf
    for count in range(1, _MOST_STEPS):
        guess = last.steps.towards(last.likeliest_samples(), last.step, share)
        errors = last.errors._replace(scales=last.scales * last.sizes)
        reached = _linearise(course, guess, errors, changed if count in _DRIFT_STEPS else ())
        if not (reached and reached.misfit < last.misfit_before + last.counts.sum() / 10):
            if (share := share / 4) < 0.05:
                break
            continue
        # The path obeys the equations only once the linear prediction comes true.
        surprise = abs(reached.misfit_before - last.misfit)
        last, share = reached, min(2 * share, 1.0)
        if surprise < _SETTLED and last.misfit_before < last.misfit + _SETTLED:
            return Orbit(last, last.misfit_before)
    return Orbit(last, last.misfit_before + surprise) if surprise < math.inf else None


def _linearise(
    course: Course, guess: Guess, errors: NoiseLevels, doubted: Sequence[int]
) -> Likelihood | None:
    """With the likeliest drifts for the states that are `doubted`."""
    try:
        best = Likelihood(steps := Collocation(course, guess), errors)
        changes = [{state: drift} for state in doubted for drift in range(len(DRIFTS))]
        if doubted:
            changes.insert(0, dict.fromkeys(range(len(errors.drifts)), 0))
        for change in changes:
            drifts = tuple(change.get(*each) for each in enumerate(best.errors.drifts))
            if drifts != best.errors.drifts:
                trial = Likelihood(steps, errors._replace(drifts=drifts))
                best = min(best, trial, key=attrgetter("misfit"))
    except (FloatingPointError, np.linalg.LinAlgError):
        return None
    return best if best.misfit_before < math.inf else None
