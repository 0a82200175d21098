"""From the formula chosen for one equation to its result: digits, error bars and verdict."""

import itertools
import math
from dataclasses import replace

from balmer.dynamics.series import Series
from balmer.dynamics.standings import Standings
from balmer.dynamics.view import PRECISE, View
from balmer.finish.constants import round_in_turn
from balmer.finish.front import SELECTIONS, Scored, equations, pareto
from balmer.finish.result import Noise, Result, Verdict
from balmer.formula.arrays import Floats
from balmer.formula.tree import Formula, columns, free_constants, with_constants

# In nats: what rounding may cost, and the least by which any other formula trails the best.
_ROUNDING_NATS, _TRAILING = 2.0, 0.3


def conclude(series: Series, standings: Standings, state: int, selection: str) -> Result:
    course, view = standings.course, standings.view(state)
    spread, explicit = course.spreads[state], standings.form(state).explicit

    def score(formula: Formula, price: float, least: float = -math.inf) -> Scored:
        residuals = view.residuals(formula)
        loss = float((spread * view.error(residuals)) ** 2)
        return Scored(explicit(formula), price, loss, max(view.misfit(residuals) + price, least))

    formula, _, price = standings.chosen[state]
    best = score(formula, price)
    # The others are scored near the best system's path, where they can only seem to beat it.
    sources = {
        score(each.formula, each.price, best.length + _TRAILING): each.formula
        for each in standings.fronts[state]
    }
    front = pareto([best, *sources], best)
    rough = front[SELECTIONS[selection](equations(front))]
    formula, _, covariance = view.polish(sources.get(rough, formula))
    final = score(_rounded(view, formula, covariance), rough.price)
    final = replace(final, length=rough.length)
    front = pareto([final if entry is rough else entry for entry in front], final)

    verdict = standings.verdict(state) if rough.loss <= best.loss else "approximate"
    if verdict != "exact" and not columns(formula) and not _is_nonzero(formula, covariance):
        verdict = "nothing found"
    error = math.sqrt(final.loss)
    explanation = _explain(verdict, series.states[state], error, spread, bool(standings.orbit))
    if spikes := course.spikes[state]:
        explanation += f" Values left out as spikes: {spikes}."
    total = sum(len(each.t) for each in series.trajectories)
    if len(course.measured) < total / 1.25:
        explanation += f" The {total:,} samples were condensed to {len(course.measured):,}."
    return Result(
        series.ode_names(course.order),
        series.derivative(series.states[state], course.order),
        equations(front),
        front.index(final),
        covariance,
        Noise("additive", error, 0.0),
        verdict,
        explanation,
    )


def _is_nonzero(constant: Formula, covariance: Floats) -> bool:
    return all(value**2 > 16 * covariance[0, 0] for value in free_constants(constant))


def _rounded(view: View, formula: Formula, covariance: Floats) -> Formula:
    """An integrator's errors do not average out, so precise data are rounded beyond their bars."""

    def cost(formula: Formula) -> float:
        return view.misfit(view.residuals(formula))

    if not columns(formula):
        zero = with_constants(formula, itertools.repeat(0.0))
        if cost(zero) <= cost(formula) + _ROUNDING_NATS:
            return zero
    precise = view.error(view.residuals(formula)) < PRECISE
    for caution in (1e3, 30.0, 1.0, 0.03) if precise else (1.0, 0.03):
        values = round_in_turn(free_constants(formula), covariance, caution)
        if cost(rounded := with_constants(formula, values)) <= cost(formula) + _ROUNDING_NATS:
            return rounded
    return formula


def _explain(verdict: Verdict, name: str, error: float, spread: float, simulated: bool) -> str:
    if verdict == "nothing found":
        return f"No equation describes how {name} changes. More samples or states may show a law."
    subject = "Its simulation" if simulated else "The equation, averaged between samples,"
    if verdict == "exact":
        return f"{subject} follows {name} to the precision of the data."
    scatter = f"{subject} misses {name} by {error:.2g} a sample, where it varies by {spread:.2g}."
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
