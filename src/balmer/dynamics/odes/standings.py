"""The best system so far. Finalists are judged by simulation or, failing that, by the weak form."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from balmer.dynamics.fitting.shooting import Orbit, simulated
from balmer.dynamics.fitting.view import View
from balmer.dynamics.fitting.weak import weak_view
from balmer.dynamics.odes.prices import Surcharges
from balmer.dynamics.odes.quotients import divided
from balmer.dynamics.tracing.course import Course
from balmer.finish.constants import with_digits
from balmer.finish.finalists import Finalist, shortest
from balmer.finish.result import Verdict
from balmer.formula.tree import Constant, Formula, Variable, free_constants, shape
from balmer.problem.constraints import FORBIDDEN, Constraints
from balmer.problem.noise import rms

_NOTHING = Finalist(Constant(0.0), math.inf, 0.0)
# An exact equation predicts this many digits of a state's spread: more if it has many constants.
_EXACT_DIGITS, _DIGITS_PER_CONSTANT = (8.0, 9.5), 2
# In nats: what a challenger must gain, and how far it may trail in the search to get its trial.
_MARGIN, _BENEFIT_OF_DOUBT = 0.3, 10.0
_NEWS = 3.0  # a system that gains this much gives those that it beat another trial
_SPOILT = 60.0  # on clean data, a simulation that trails the weak forms by this much is dropped
_WEIGHTS = (0.1, 0.3, 2.0)  # of a misfit, against what the search gave it


@dataclass
class Form:
    """An equation's weak form. With a multiplier, formulas stand for the equation times that."""

    view: View
    multiplier: int | None
    allows: Callable[[Formula], bool]
    best: Finalist = _NOTHING
    front: list[Finalist] = field(default_factory=list)

    def consider(self, finalists: list[Finalist]) -> None:
        # As in a table, the data show a pole only if allowing it halves the squared error.
        doubt = 1.0 if self.multiplier is None else math.sqrt(2)
        for each in _contenders(finalists, is_noise=False):
            formula = self.view.polish(each.formula).formula
            length = self.view.misfit(self.view.residuals(formula) * doubt) + each.price
            length += FORBIDDEN * (not self.allows(formula))
            if length < self.best.length:
                self.best = Finalist(formula, length, each.price)

    def explicit(self, formula: Formula) -> Formula:
        if self.multiplier is None:
            return formula
        return divided(formula, Variable(self.multiplier))


class Standings:
    def __init__(self, course: Course, limits: Constraints, may_multiply: Sequence[bool]) -> None:
        self.course, self.allows = course, limits.on_range(course.points)
        states = range(len(course.noise))
        crossing = [k for k in states if np.ptp(np.sign(course.points[:, k])) == 2]
        multipliers = [[None, *crossing * (course.order > 1 and may)] for may in may_multiply]
        self.forms = [
            [Form(weak_view(course, k, m), m, self.allows) for m in multipliers[k]] for k in states
        ]
        self.chosen = [_NOTHING for _ in states]
        self.fronts: list[list[Finalist]] = [[] for _ in states]
        self.orbit: Orbit | None = None
        self._tried: set[tuple[int, Formula]] = set()  # against the present system
        self._surcharges = Surcharges(course)

    def form(self, state: int) -> Form:
        return min(self.forms[state], key=lambda form: form.best.length)

    def view(self, state: int) -> View:
        return self.orbit.view(state) if self.orbit else self.form(state).view

    def error(self, state: int) -> float:
        """In predicting one sample, as a share of the state's spread."""
        if self.orbit:
            return self.orbit.error(state)
        form = self.form(state)
        return form.view.error(form.view.residuals(form.best.formula))

    def verdict(self, state: int) -> Verdict:
        digits = _DIGITS_PER_CONSTANT * len(free_constants(self.chosen[state].formula))
        tolerance = 10 ** -np.clip(digits, *_EXACT_DIGITS)
        if self.orbit.is_exact(state, tolerance) if self.orbit else self.error(state) < tolerance:
            return "exact"
        if self.orbit:
            return "approximate" if self.orbit.strays(state) else "within noise"
        form = self.form(state)
        return (
            "within noise" if rms(form.view.residuals(form.best.formula)) < 1.2 else "approximate"
        )

    def enter_weak(self, state: int, form: Form, front: list[Finalist]) -> None:
        """Take the front of a search in one of the weak forms."""
        form.front = self._surcharges.add(front, state, form.multiplier is None)
        form.consider(form.front)
        # No simulation gets past a division by zero.
        divides = self.form(state).multiplier is not None
        if divides or self._length(self.orbit, self.chosen) == math.inf:
            self.orbit = None
        if not self.orbit:
            self.chosen = [self.form(k).best for k in range(len(self.chosen))]
            self.fronts = [self.form(k).front for k in range(len(self.chosen))]
        elif form.multiplier is None:
            self._simulate(state, form.front)

    def enter(self, state: int, front: list[Finalist]) -> None:
        """Take the front of a search in the simulation's view."""
        front, held = self._surcharges.add(front, state, True), self.chosen[state]
        prices = [each.price for each in front if shape(each.formula) == shape(held.formula)]
        self.chosen[state] = held._replace(price=min(prices, default=held.price))
        self.fronts[state] = front
        self._simulate(state, front)

    def challenge(self, state: int, finalists: list[Finalist]) -> None:
        """Try these against the chosen formula, and leave its front as it is."""
        form = self.form(state)
        finalists = self._surcharges.add(finalists, state, form.multiplier is None)
        if self.orbit:
            self._simulate(state, finalists)
        else:
            form.consider(finalists)
            self.chosen[state] = form.best

    def _simulate(self, state: int, front: list[Finalist]) -> None:
        for each in _contenders(front, self.verdict(state) == "within noise"):
            sketch, held = (with_digits(f.formula, 2) for f in (each, self.chosen[state]))
            if (state, sketch) not in self._tried and sketch != held:
                self._tried.add((state, sketch))
                system = [*self.chosen[:state], each, *self.chosen[state + 1 :]]
                self._try(system, self.orbit, [state], _MARGIN)

    def reconsider(self) -> None:
        """Refit the whole system and, while it drifts, try the weak forms' choices together.

        Wrong equations can make up for each other, so that none gains by being put right alone.
        """
        states = range(len(self.chosen))
        if self.orbit:
            self._try(self.chosen, self.orbit, states, 0.0)
        forms = [self.form(state) for state in states]
        lost = not self.orbit or any(map(self.orbit.drifts, states))
        if lost and all(form.multiplier is None for form in forms):
            self._try([form.best for form in forms], None, states, _MARGIN)
            self._try([shortest(form.front, _WEIGHTS[0]) for form in forms], None, states, _MARGIN)

    def _try(
        self, system: list[Finalist], near: Orbit | None, changed: Sequence[int], margin: float
    ) -> None:
        orbit = simulated(self.course, [each.formula for each in system], near, changed)
        gain = self._length(self.orbit, self.chosen) - self._length(orbit, system)
        if orbit and gain > margin:
            if gain > _NEWS:
                self._tried.clear()
            self.orbit = orbit
            pairs = zip(system, orbit.guess.formulas, strict=True)
            self.chosen = [each._replace(formula=formula) for each, formula in pairs]

    def _length(self, orbit: Orbit | None, system: list[Finalist]) -> float:
        if not orbit:
            return math.inf
        breaches = sum(not self.allows(formula) for formula in orbit.guess.formulas)
        length = orbit.misfit + sum(each.price for each in system) + FORBIDDEN * breaches
        # One wrong equation of a stiff system can spoil the simulation of all.
        weak = sum(self.form(state).best.length for state in range(len(system)))
        return length if self.course.noisy.any() or length < weak + _SPOILT else math.inf


def _contenders(front: list[Finalist], is_noise: bool) -> list[Finalist]:
    """The shortest descriptions and, unless the misfit is noise, those under other weights."""
    ranked = sorted(front, key=lambda each: each.length)
    close = [each for each in ranked[:3] if each.length < ranked[0].length + _BENEFIT_OF_DOUBT]
    return list(dict.fromkeys(close + [shortest(front, w) for w in _WEIGHTS if not is_noise]))
