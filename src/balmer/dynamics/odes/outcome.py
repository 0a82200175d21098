"""From the formulas that were chosen to their results: digits, error bars and verdicts."""

import itertools
import math
from dataclasses import replace
from functools import partial

import numpy as np

from balmer.dynamics.fitting.joint import polish_jointly, under_loss
from balmer.dynamics.fitting.shooting import Orbit, simulated
from balmer.dynamics.fitting.unknowns import Unknowns
from balmer.dynamics.fitting.view import ROUNDING_NATS, Polished, rounded
from balmer.dynamics.odes.standings import Standings
from balmer.dynamics.series import Series
from balmer.dynamics.tracing.course import PRECISE
from balmer.finish.choice import none_allowed
from balmer.finish.coefficients import with_vague_freed
from balmer.finish.constants import with_digits
from balmer.finish.finalists import obeys
from balmer.finish.front import SELECTIONS, Scored, equations, pareto
from balmer.finish.losses import Loss
from balmer.finish.result import Noise, Result, Verdict
from balmer.formula.arrays import Floats
from balmer.formula.text import rough_text
from balmer.formula.tree import (
    Formula,
    columns,
    free_constants,
    with_constants,
)
from balmer.knowledge.brief import Brief
from balmer.problem.rows import Rows
from balmer.problem.statement import Problem

# In nats: the least by which any other formula trails the best.
_TRAILING = 0.3


def conclude(series: Series, standings: Standings, brief: Brief, loss: Loss | None) -> list[Result]:
    choices = [_Choice(series, standings, brief, k) for k in range(len(series.states))]
    formulas, course = [choice.formula for choice in choices], standings.course
    if not (loss or Unknowns(formulas).are_shared):
        return [choice.result(choice.polish()) for choice in choices]
    near = standings.orbit
    if not (orbit := simulated(course, formulas, near, () if near else range(len(choices)))):
        raise ValueError(
            "A loss and shared constants are fitted by simulation, but the equations that were "
            "found cannot be simulated. Search for longer, or bound their constants."
        )
    orbit = under_loss(orbit, loss) if loss else orbit
    finals = polish_jointly(orbit.likelihood, any(choice.is_precise for choice in choices))
    return [choice.result(final) for choice, final in zip(choices, finals, strict=True)]


class _Choice:
    """One equation's front, and the formula that is taken from it."""

    def __init__(self, series: Series, standings: Standings, brief: Brief, state: int) -> None:
        self.series, self.standings, self.state = series, standings, state
        self.view, self.spread = standings.view(state), standings.course.spreads[state]
        self.target = series.derivative(series.states[state], standings.course.order)
        formula, _, price = standings.chosen[state]
        if not standings.allows(formula):
            raise none_allowed(self.target, is_curve=False)
        self.best = self._score(formula, price)
        # The others are scored near the best system's path, where they can only seem to beat it.
        least, sources = self.best.length + _TRAILING, {}
        for each in standings.fronts[state]:
            if standings.allows(short := self._shortened(each.formula)):
                sources[self._score(short, each.price, least)] = short
        self.front = pareto([self.best, *sources], self.best)
        self.rough = self.front[SELECTIONS[brief.settings.model_selection](equations(self.front))]
        self.formula = sources.get(self.rough, formula)
        self.is_searched = not brief.known[state].template
        if self.is_searched and not self.is_precise:
            problem = brief.problem(state, Rows(self.view.points, np.zeros(0), np.zeros(0)), ())
            # A rate has a unit, so it is seldom round.
            self.formula = with_vague_freed(self.formula, partial(self._covariance, problem), False)

    def _covariance(self, problem: Problem, formula: Formula) -> Floats | None:
        polished = self.view.polish(formula)
        allowed = obeys(formula, problem) and self.standings.allows(polished.formula)
        return polished.covariance if allowed and not polished.open.any() else None

    @property
    def is_precise(self) -> bool:
        return math.sqrt(self.rough.loss) < PRECISE * self.spread

    def _score(self, formula: Formula, price: float, least: float = -math.inf) -> Scored:
        residuals = self.view.residuals(formula)
        loss = float((self.spread * self.view.error(residuals)) ** 2)
        length = max(self.view.misfit(residuals) + price, least)
        return Scored(self.standings.form(self.state).explicit(formula), price, loss, length)

    def _shortened(self, formula: Formula) -> Formula:
        allowed = self.view.cost(formula) + _TRAILING
        shorter = (with_digits(formula, digits) for digits in range(3, 16, 2))
        return next((each for each in shorter if self.view.cost(each) <= allowed), formula)

    def polish(self) -> Polished:
        view, polished = self.view, self.view.polish(self.formula)
        formula, zero = polished.formula, with_constants(self.formula, itertools.repeat(0.0))

        def cost(values: Floats) -> float:
            return view.cost(with_constants(formula, values))

        values = np.array(free_constants(formula))
        short = with_constants(formula, rounded(values, polished.covariance, cost, self.is_precise))
        is_zero = not columns(formula) and view.cost(zero) <= cost(values) + ROUNDING_NATS
        options = filter(self.standings.allows, [zero] * is_zero + [short])
        return polished._replace(formula=next(options, self.formula))

    def result(self, polished: Polished) -> Result:
        series, standings, state, rough = self.series, self.standings, self.state, self.rough
        formula, course = polished.formula, standings.course
        if not standings.allows(formula):
            raise none_allowed(self.target, is_curve=True)
        final = replace(self._score(formula, rough.price), length=rough.length)
        front = pareto([final if entry is rough else entry for entry in self.front], final)
        verdict = standings.verdict(state) if rough.loss <= self.best.loss else "approximate"
        if verdict != "exact" and not columns(formula) and not _is_nonzero(polished):
            verdict = "nothing found"
        error, name = math.sqrt(final.loss), series.states[state]
        explanation = _explain(verdict, name, error, self.spread, standings.orbit)
        if self.is_searched and course.tied:
            tied = [series.states[k] for k in course.tied]
            explanation += (
                f" A weighted sum of {', '.join(tied)} never changes, so other equations fit these "
                "data equally well. A run with another total would tell them apart."
            )
        if spikes := course.spikes[state]:
            explanation += f" Values left out as spikes: {spikes}."
        total = sum(len(each.t) for each in series.trajectories)
        if len(course.measured) < total / 1.25:
            explanation += f" The {total:,} samples were condensed to {len(course.measured):,}."
        return Result(
            series.ode_names(course.order),
            self.target,
            equations(front),
            front.index(final),
            polished.covariance,
            Noise("additive", error, 0.0),
            verdict,
            explanation,
        ).leaving_open(tuple(np.flatnonzero(polished.open).tolist()))


def _is_nonzero(constant: Polished) -> bool:
    values = free_constants(constant.formula)
    return all(value**2 > 16 * constant.covariance[0, 0] for value in values)


def _explain(verdict: Verdict, name: str, error: float, spread: float, orbit: Orbit | None) -> str:
    if verdict == "nothing found":
        return f"No equation describes how {name} changes. More samples or states may show a law."
    subject = "Its simulation" if orbit else "The equation, averaged between samples,"
    if orbit and any(map(orbit.drifts, range(len(orbit.course.noise)))) and verdict != "exact":
        subject = "The system drifts from the data. Steered back at each sample, its simulation"
    if verdict == "exact":
        return f"{subject} follows {name} to the precision of the data."
    misses, varies = map(rough_text, (error, spread))
    scatter = f"{subject} misses {name} by {misses} a sample, where it varies by {varies}."
    if verdict == "within noise":
        return (
            f"{scatter} The errors show no pattern. Only more precise data, or trajectories from "
            "other starts, could test it further."
        )
    if error < PRECISE * spread:
        return f"{scatter} The errors show a pattern, which may be that of an integrator."
    return (
        f"{scatter} The errors show a pattern. A longer search, another state or input, or a "
        "higher order may find the law."
    )
